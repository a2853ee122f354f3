"""The benchmark of times under load: what it counts, and how it resumes."""

from contextlib import nullcontext

import pytest
from click.testing import CliRunner

from benchmarks import load
from benchmarks.runs import Run

TIMES_US = {  # loaded, idle, loaded, idle
    "steady": [100, 100, 101, 100.5],
    "slowed": [11, 10, 11, 10],
    "scattered": [3.0, 3.3, 3.3, 3.0],
    "blocking": [9, 10, 9, 10],
    "refused": [None] * 4,
}


@pytest.fixture
def benchmark(tmp_path, monkeypatch):
    left = {name: iter(times_us) for name, times_us in TIMES_US.items()}
    for name in TIMES_US:
        (tmp_path / name).mkdir()
        (tmp_path / name / "reference.py").touch()
        (tmp_path / name / "submission.py").touch()

    def run_judge(_, pair):
        return Run(verdict="any", seconds=1, time_us=next(left[pair.name]), is_blocking=pair.name == "blocking")

    monkeypatch.setattr(load, "run_judge", run_judge)
    monkeypatch.setattr(load, "judge_for", lambda *_: nullcontext())
    monkeypatch.setattr(load, "forget_builds", lambda: None)
    arguments = [str(tmp_path), "--log", str(tmp_path / "log"), "--repeats"]
    return lambda repeats: CliRunner().invoke(load.main, [*arguments, str(repeats)])


def test_the_effect_of_load_is_told_from_scatter(benchmark):
    output = benchmark(2).output
    assert "| slowed | 10.00 | 1.100 | 1.000 | 1.000 |" in output
    assert "| scattered | 3.15 | 1.000 | 1.100 | 1.100 |" in output
    assert "refused" not in output


def test_short_long_and_blocking_calls_are_totalled_apart(benchmark):
    assert benchmark(2).output.splitlines()[-3:] == [
        "| Under 100 µs | 2 | 2 of 8 (0.909 to 1.100) | 2 of 4 (0.909 to 1.100) | 1 of 2 (1.000 to 1.100) | 1.049 |",
        "| Over 100 µs | 1 | 4 of 4 (0.995 to 1.010) | 2 of 2 (0.995 to 1.005) | 1 of 1 (1.002 to 1.002) | 1.002 |",
        "| Blocking | 1 | 0 of 4 (0.900 to 0.900) | 2 of 2 (1.000 to 1.000) | 0 of 1 (0.900 to 0.900) | 0.900 |",
    ]


def test_a_logged_turn_is_not_taken_again(benchmark):
    assert "| Over 100 µs | 1 | 1 of 1 (1.000 to 1.000) | Needs two turns |" in benchmark(1).output
    resumed = benchmark(2).output
    assert "| Over 100 µs | 1 | 4 of 4 " in resumed
    assert resumed == "Turn 2 of 2 is done.\n" + benchmark(2).output


def test_a_log_of_other_files_is_refused(benchmark, tmp_path):
    benchmark(1)
    (tmp_path / "steady/submission.py").unlink()
    assert "is of other files" in benchmark(2).output
