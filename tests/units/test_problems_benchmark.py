"""The benchmark of problems resumes from its log, however a problem was named."""

import pytest
from click.testing import CliRunner

import kerneljudge
from benchmarks import problems
from kerneljudge.contract import CheckReport, bundled_folder


@pytest.mark.parametrize("kind", ["slug", "folder", "file"])
def test_a_logged_problem_is_not_checked_again(kind, tmp_path, monkeypatch):
    file, checked = tmp_path / "6_Softmax_.py", []
    file.write_text(kerneljudge.load_problem("softmax").reference)
    name = str({"slug": "softmax", "folder": bundled_folder() / "softmax", "file": file}[kind])

    def check(name):
        checked.append(name)
        problem = kerneljudge.load_problem(name)
        return CheckReport(problem=problem.slug, problem_version=problem.version)

    monkeypatch.setattr(kerneljudge, "check_problem", check)
    runs = [CliRunner().invoke(problems.main, [name, "--log", str(tmp_path / "log")]) for _ in range(2)]
    assert checked == [name]
    assert all("1 of 1 passed" in run.output for run in runs)
