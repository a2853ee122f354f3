"""The benchmark that compares the two builds must not compare the stock build with itself."""

from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from benchmarks import both_builds


@pytest.mark.parametrize(
    ("fast_verdict", "is_covered", "status", "summary"),
    [
        ("accepted", True, 0, "1 of the 1"),
        ("wrong_answer", True, 1, "0 of the 1"),
        ("accepted", False, 1, "0 of the 0"),
    ],
)
def test_only_a_fast_build_counts_as_agreeing(tmp_path, monkeypatch, fast_verdict, is_covered, status, summary):
    cached = tmp_path / "cache/builds/stock.so"
    for path in (cached, tmp_path / "pair/reference.py", tmp_path / "pair/submission.py"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()

    def judge(*files, mode, stock_build):
        """Like the real one, it takes a cached stock library in place of a fast build."""
        if is_covered and not stock_build and not cached.exists():
            return SimpleNamespace(verdict=fast_verdict, builds=[SimpleNamespace(method="fast")])
        cached.parent.mkdir(exist_ok=True)
        cached.touch()
        return SimpleNamespace(verdict="accepted", builds=[SimpleNamespace(method="stock")])

    monkeypatch.setenv("KERNELJUDGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("kerneljudge.judge", judge)
    done = CliRunner().invoke(both_builds.main, [str(tmp_path)])
    assert (done.exit_code, done.output.splitlines()[-1][: len(summary)]) == (status, summary)
