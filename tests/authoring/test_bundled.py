"""Every bundled problem passes its check, and has what a contestant needs."""

import pytest

from kerneljudge import check_problem, describe_device, judge
from kerneljudge.contract import bundled_problems, load_package
from kerneljudge.contract.wording import why_no_time_on_a_cpu
from tests.samples import example, line_of, submission

SLUGS = [problem.slug for problem in bundled_problems()]


@pytest.mark.parametrize("slug", SLUGS)
def test_a_bundled_problem_passes_its_check(slug, device):
    report = check_problem(slug, device=device)
    assert report.passed, report.flaws or report.judge_error
    for_other_device = {
        each.path for each in load_package(slug).examples if each.setting("device") not in (None, device)
    }
    in_cuda = {trial.path for trial in report.trials if "/cuda_" in trial.path and device == "cpu"}
    assert {trial.path for trial in report.trials if trial.is_skipped} <= for_other_device | in_cuda
    # Rounding errors cancel in a sum of millions, and a CPU's sizes are chosen for Triton's interpreter.
    excused = {"half_precision": slug == "wave_sum", "too_short": device == "cpu"}
    assert [warning for warning in report.warnings if not excused.get(warning.kind)] == []


def test_each_has_both_sizes_a_statement_starters_and_solutions():
    assert len(SLUGS) >= 29
    for package in map(load_package, SLUGS):
        problem = package.problem
        assert problem.statement and problem.manifest.difficulty
        assert all(case.gpu and case.cpu for case in problem.manifest.cases)
        assert {name.split("_")[0] for name in problem.starters} >= {"cuda", "triton"}
        can_rank = {name for name, source in problem.starters.items() if not why_no_time_on_a_cpu(source)}
        assert can_rank == problem.starters.keys() & {"pytorch.py"}
        assert can_rank or problem.manifest.difficulty != "easy"
        assert {each.verdict for each in package.solutions} >= {"accepted", "wrong_answer"}


@pytest.mark.parametrize("slug", SLUGS)
def test_each_has_a_hidden_untimed_case_at_odd_sizes(slug):
    problem = load_package(slug).problem
    (case,) = (each for each in problem.manifest.cases if each.hidden)
    assert not case.timed
    for value in (*case.gpu.values(), *case.cpu.values()):
        sizes = value if isinstance(value, list) else [value]
        assert all(size % 2 == 1 for size in sizes)
    assert "A hidden case checks other sizes" in problem.statement


FACTOR = """
    packed, steps = a.clone().view(-1, *a.shape[-2:]), min(a.shape[-2:])
    pivots, batch = torch.empty(len(packed), steps, dtype=torch.int32), torch.arange(len(packed))
    for k in range(steps):
        sizes = packed[:, k:, k].abs()
        rows = k + {choice}
        packed[batch, rows], packed[:, k] = packed[:, k].clone(), packed[batch, rows]
        pivots[:, k] = rows + 1
        packed[:, k + 1 :, k] /= packed[:, k, k, None].clone()
        packed[:, k + 1 :, k + 1 :] -= packed[:, k + 1 :, k, None] * packed[:, k, None, k + 1 :]
    packed = packed.view_as(a)
    {spoil}
    lower = packed[..., :steps].tril(-1) + torch.eye(a.shape[-2], steps)
    return pivots.view(*a.shape[:-2], steps), lower, packed[..., :steps, :].triu()
"""


@pytest.mark.parametrize(
    ("case", "choice", "spoil", "said"),
    [
        ("tall", "sizes.topk(2).indices[:, 1]", "", "The outputs are right"),
        ("tall", "sizes.argmin(1)", "", "over the limit"),
        ("single", "sizes.argmax(1)", "packed = a", "(diff1)"),
        ("single", "sizes.argmax(1)", "pivots -= 1; pivots[0, 0] = 0", "a pivot is out of range"),
        ("nan", "sizes.argmax(1)", "packed[1] = torch.nan", "The outputs are right"),
        ("nan", "sizes.argmax(1)", "packed = packed.nan_to_num()", "a NaN or an infinity has vanished"),
        ("nan", "sizes.argmax(1)", "packed[0, 0, 0] = torch.nan", "NaN or infinite on one side only"),
    ],
)
def test_lu_is_judged_by_its_product_and_not_by_its_pivots(case, choice, spoil, said):
    problem = load_package("lu_pivoted").problem
    cases = tuple(each for each in problem.manifest.cases if each.name == case)
    problem = problem.model_copy(update={"manifest": problem.manifest.model_copy(update={"cases": cases})})
    source = submission(FACTOR.format(choice=choice, spoil=spoil), arguments="a")
    assert said in judge(problem, source, device="cpu", mode="test").message


@pytest.fixture
def nvcc():
    if "nvcc" not in describe_device("cpu").versions:
        pytest.skip("needs nvcc and a CUDA build of PyTorch")


def test_cuda_without_a_gpu_is_compiled_and_unsupported(nvcc):
    result = judge("softmax", example("softmax/submissions/accepted/cuda_row_in_registers.py"), device="cpu")
    assert result.verdict == "unsupported"
    assert "The CUDA code compiles" in result.message


def test_a_cuda_compile_error_names_its_line_without_a_gpu(nvcc):
    file = example("softmax/submissions/compile_error/cuda_misspelled_name.py")
    result = judge("softmax", file, device="cpu")
    assert (result.verdict, result.line) == ("compile_error", line_of("* widht", file.read_text()))
    assert 'identifier "widht" is undefined' in result.message
