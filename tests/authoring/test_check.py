"""`problem check` names each kind of flaw, and passes the nearest sound problem."""

import json

import pytest

from kerneljudge import check_problem
from kerneljudge.contract import Case, Package, Solution
from tests.processes import cli
from tests.samples import problem, submission

DROPOUT = {"forward": "return self.drop(x).tanh()", "init": "self.drop = torch.nn.Dropout(0.1)"}
FLAWS = {
    "raises": ({"forward": "return x @ x"}, "crashes", "Line 8 of the problem's reference failed with RuntimeError"),
    "syntax": ({"forward": "return ("}, "crashes", "Line 8 of the problem's reference failed with SyntaxError"),
    "segfault": ({"forward": "__import__('ctypes').string_at(0)"}, "crashes", "Segmentation fault"),
    "no tensor": ({"forward": "return 1"}, "crashes", "returns no tensor"),
    "varying shape": ({"forward": "return x[x > 0]"}, "crashes", "shape of the output depends"),
    "unknown size": ({"manifest": {"cases": (Case(name="small", cpu={"N": 1}, gpu={"N": 1}),)}}, "crashes", "define N"),
    "bad count": ({"manifest": {"operations": "ROWS * COLS"}}, "crashes", "'COLS' is not defined"),
    "dropout": (DROPOUT, "random", 'live dropout: set mode = "eval"'),
    "random": ({"forward": "return x + torch.rand_like(x) / 100"}, "random", "must not draw random numbers"),
    "seeded": ({"inputs": "(torch.manual_seed(0), torch.randn(64, 64))[1]"}, "ignores_input", "must not set a seed"),
    "ignores input": ({"forward": "return torch.ones_like(x)"}, "ignores_input", "the same whatever the input"),
    "zero": ({"forward": "return x.clamp(max=0).relu()"}, "zero", "all zeros"),
    "noise": ({"forward": "return (x - x.mean(1, keepdim=True)).mean(1)"}, "noise", "mostly rounding noise"),
    "underflow": ({"forward": "return x * 1e-40"}, "noise", "which underflows"),
    "identity": ({"forward": "return x + 0"}, "trivial", "the input itself"),
    "constant": ({"forward": "return 1 + x.tanh() / 1e6"}, "trivial", "a constant"),
    "previous": (
        {"forward": "return x.tanh() / 1e3 + torch.arange(256.0).to(x)"},
        "trivial",
        "the previous call's output",
    ),
    "zeros": (
        {"forward": "return x.tanh() / 1e4", "manifest": {"measures": ({"name": "allclose", "atol": 0.01},)}},
        "trivial",
        "passes: zeros",
    ),
}


@pytest.mark.parametrize(("parts", "kind", "reason"), FLAWS.values(), ids=FLAWS)
def test_a_flaw_is_named(parts, kind, reason):
    report = check_problem(problem(**parts), device="cpu")
    (flaw,) = report.flaws
    assert (report.passed, flaw.kind, flaw.case) == (False, kind, "small")
    assert reason in flaw.message


SOUND = {
    "dropout in eval mode": {**DROPOUT, "manifest": {"mode": "eval"}},
    "relu on both signs": {"forward": "return x.relu()"},
    "relu on positive values, which are varied": {"forward": "return x.relu()", "inputs": "torch.rand(64, 256)"},
    "batch norm": {"forward": "return self.norm(x)", "init": "self.norm = torch.nn.BatchNorm1d(256)"},
    "in place": {"forward": "return x.tanh_()"},
    "one boolean": {"forward": "return x.sum() > 0"},
    "integers": {"forward": "return x.cumsum(1)", "inputs": "torch.randint(9, (64, 256))"},
}


@pytest.mark.parametrize("parts", SOUND.values(), ids=SOUND)
def test_a_sound_problem_passes(parts):
    report = check_problem(problem(**parts), device="cpu")
    assert report.passed, report.flaws
    assert [(trial.path, trial.verdict) for trial in report.trials] == [("reference.py", "accepted")]


def warnings(task):
    report = check_problem(task, device="cpu")
    assert report.passed, report.flaws
    return {warning.kind: warning.message for warning in report.warnings}


def test_half_precision_passing_is_a_warning():
    product = {"forward": "return x @ x.T", "inputs": "torch.rand(96, 4096)"}
    positive, varied = problem(**product, manifest={"families": ()}), problem(**product)
    assert "rounded to half precision pass" in warnings(positive)["half_precision"]
    with_nan = "torch.randn(1024, 256, dtype=torch.cfloat).index_fill(0, torch.tensor(0), torch.nan)"
    assert warnings(varied) == warnings(problem(inputs=with_nan)) == {}


def test_a_short_case_is_a_warning_unless_it_is_untimed():
    cases = (Case(name="tiny", cpu={"ROWS": 1}), Case(name="large", cpu={"ROWS": 16384}))
    assert "too short to time fairly" in warnings(problem(manifest={"cases": cases}))["too_short"]
    assert warnings(problem(manifest={"cases": (cases[0].model_copy(update={"timed": False}), cases[1])})) == {}


def test_one_trivial_output_of_two_is_a_warning():
    assert "for output[1] alone: the input itself" in warnings(problem("return x.tanh(), x + 0"))["trivial"]


def test_each_solution_must_get_its_folders_verdict_unless_it_cannot_run_here():
    late = submission("self.calls += 1\nreturn x.tanh() * (self.calls < 5)", init="self.calls = 0")
    files = {
        "accepted/wrong": submission("return x"),
        "wrong_answer/right": submission(),
        "wrong_answer/only_when_timed": late,
        "accepted/named": "# entry: f\ndef f(x):\n    return x.tanh()\n",
        "accepted/needs_a_gpu": submission("return x.cuda().tanh()"),
        "runtime_error/marked": "# device: cuda\n",
    }
    solutions = [Solution(path=f"submissions/{k}.py", verdict=k.split("/")[0], source=v) for k, v in files.items()]
    report = check_problem(Package(problem=problem(), solutions=solutions), device="cpu")
    assert [flaw.message.partition(":")[0] for flaw in report.flaws] == [
        "submissions/accepted/wrong.py must get accepted, and got wrong_answer",
        "submissions/wrong_answer/right.py must get wrong_answer, and got accepted",
    ]
    assert [trial.is_skipped for trial in report.trials] == [False, False, False, False, True, True]


def test_a_new_problem_passes_and_is_never_overwritten(tmp_path):
    folder = tmp_path / "unit-rows"
    assert cli("problem", "new", folder).returncode == 0
    with (folder / "statement.md").open("a") as statement:
        statement.write("\n![A plot](absent.png)\n")
    checked = cli("problem", "check", folder, "--json", "--device", "cpu")
    report = json.loads(checked.stdout)
    assert (checked.returncode, report["passed"], len(report["trials"])) == (0, True, 3)
    assert [(each["kind"], "absent.png" in each["message"]) for each in report["warnings"]] == [("statement", True)]
    again = cli("problem", "new", folder)
    assert (again.returncode, "already exists" in again.stderr) == (2, True)


def test_a_large_bare_reference_is_checked_at_smaller_sizes(tmp_path):
    source = problem("return x + 0", inputs="torch.rand(ROWS, 1 << 16)").reference.replace("= 64", "= 65536")
    (tmp_path / "relu.py").write_text(source)
    checked = cli("problem", "check", tmp_path / "relu.py", "--device", "cpu")
    assert checked.returncode == 1
    assert "checked at smaller sizes: ROWS = 64." in checked.stdout
    assert "flaw: A trivial answer passes: the input itself (input[0])." in checked.stdout
