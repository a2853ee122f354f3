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
    "blocking": [900, 1000, 900, 1000],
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
    queued, blocking = benchmark(2).output.split("File in blocking mode")
    assert "| slowed | 10.00 | 1.100 | 1.000 | 1.000 |" in queued
    assert "| scattered | 3.15 | 1.000 | 1.100 | 1.100 |" in queued
    assert "of an idle one: 6 of 12" in queued
    assert "of another: 4 of 6" in queued
    assert "medians are within 2%: 2 of 3" in queued
    assert "geometric mean: 0.9000" in blocking
    assert "refused" not in queued + blocking


def test_a_logged_turn_is_not_taken_again(benchmark):
    assert "of an idle one: 1 of 3" in benchmark(1).output
    resumed = benchmark(2).output
    assert "of an idle one: 6 of 12" in resumed
    assert resumed == "Turn 2 of 2 is done.\n" + benchmark(2).output


def test_a_log_of_other_files_is_refused(benchmark, tmp_path):
    benchmark(1)
    (tmp_path / "steady/submission.py").unlink()
    assert "is of other files" in benchmark(2).output
