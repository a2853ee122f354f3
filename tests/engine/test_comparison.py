"""Kinds of problem, through the whole judge."""

import pytest
from pydantic import ValidationError

from kerneljudge import judge
from kerneljudge.contract import Measure
from tests.samples import judged, problem, submission


@pytest.mark.parametrize(("dtype", "precision"), [("float16", "fp16"), ("bfloat16", "bf16")])
def test_a_problem_in_half_precision(device, dtype, precision):
    task = problem(
        "return x @ x.t()", inputs=f"torch.randn(ROWS, 256).to(torch.{dtype})", manifest={"precision": precision}
    )
    wide = "return (x.float() @ x.float().t()).to(x.dtype)"
    right, wrong = judged(task, device, wide, "return x[:, 16:] @ x[:, 16:].t()")
    assert (right.verdict, wrong.verdict) == ("accepted", "wrong_answer")


def test_nan_and_infinities_in_the_expected_output(device):
    task = problem("return x.relu().log() + (x + 2).sqrt()")
    right, wrong = judged(
        task, device, "return x.clamp(min=0).log() + (x + 2) ** 0.5", "return x.abs().log() + (x + 2).sqrt()"
    )
    assert (right.verdict, wrong.verdict) == ("accepted", "wrong_answer")
    assert "NaN or infinite on one side only" in wrong.message


def test_a_complex_output_is_compared_in_both_parts(device):
    task = problem("return torch.fft.fft(x)", inputs="torch.randn(ROWS, 256, dtype=torch.complex64)")
    right, wrong = judged(
        task, device, "return torch.fft.ifft(x.conj()).conj() * 256", "return torch.fft.fft(x).conj()"
    )
    assert (right.verdict, wrong.verdict) == ("accepted", "wrong_answer")


def test_a_manifest_chooses_each_outputs_measures():
    measures = (Measure(name="allclose", rtol=0.01, atol=0.01), Measure(name="exact", output="output[1]"))
    task = problem("return x.tanh(), x.abs()", manifest={"measures": measures})
    loose, inexact, far = judged(
        task,
        "cpu",
        "return x.half().tanh().float(), x.abs()",
        "return x.tanh(), (x * x).sqrt() + 1e-7",
        "return x, x.abs()",
    )
    assert [check.measure for check in loose.cases[0].checks] == ["allclose", "mismatches"]
    assert (loose.verdict, inexact.verdict, far.verdict) == ("accepted", "wrong_answer", "wrong_answer")
    assert ("elements of output[1] are different" in inexact.message, "(allclose)" in far.message) == (True, True)


def test_a_measure_for_an_output_that_is_not_there_is_the_problems_fault():
    (result,) = judged(problem(manifest={"measures": [Measure(name="diff1", output="out")]}), "cpu", "return x")
    assert result.verdict == "judge_error"
    assert "a measure is for 'out', and the outputs are output" in result.message


@pytest.mark.parametrize(
    "settings",
    [{"name": "diff2", "rtol": 1}, {"name": "allclose", "limit": 1}, {"name": "diff1", "limit": 1, "rate": 2}],
)
def test_a_setting_that_would_be_ignored_is_refused(settings):
    with pytest.raises(ValidationError, match="would have no effect"):
        Measure(**settings)


TOP_K = """
def check(indices, x):
    assert (indices.sort().values.diff() != 0).all(), "an index is repeated"
    return x.gather(1, indices)
"""


def test_a_problems_own_check_allows_other_right_answers(device):
    task = problem(
        "return x.topk(8).indices", inputs="torch.randn(ROWS, 256).round()", header=TOP_K, manifest={"own_check": True}
    )
    last_first = "return 255 - x.flip(1).sort(descending=True, stable=True).indices[:, :8]"
    result = judge(task, submission(last_first), device=device)
    assert result.verdict == "accepted", result
    repeated, smallest, outside = judged(
        task,
        device,
        "return x.argmax(1, keepdim=True).repeat(1, 8)",
        "return x.topk(8, largest=False).indices",
        "return x.topk(8).indices + 1000",
    )
    assert {each.verdict for each in (repeated, smallest, outside)} == {"wrong_answer"}
    assert "the problem's check refused the output: an index is repeated." in repeated.message
    assert "error of check (diff2)" in smallest.message
    assert "the problem's check" in outside.message


def test_a_check_sees_the_inputs_as_they_were_and_may_decide_alone():
    header = "def check(y, x):\n    assert torch.equal(y.abs(), x.abs() * 2)"
    task = problem("return x.mul_(2)", header=header, manifest={"own_check": True})
    assert [each.verdict for each in judged(task, "cpu", "return x.mul_(-2)", "return x")] == [
        "accepted",
        "wrong_answer",
    ]


def test_a_check_that_decides_alone_needs_no_reference_for_a_right_call(device):
    task = problem(
        "self.calls += 1\nassert self.calls == 1\nreturn 2 * x",
        init="self.calls = 0",
        header="def check(y, x):\n    assert torch.equal(y, 2 * x), 'not doubled'",
        manifest={"own_check": True, "families": ()},
    )
    later = "self.calls += 1\nreturn x + x if self.calls < 3 else x"
    right, wrong = judged(task, device, "return x + x", later, init="self.calls = 0")
    assert (right.verdict, wrong.verdict, "not doubled" in wrong.message) == ("accepted", "wrong_answer", True), right


def test_a_check_that_refuses_the_reference_is_the_problems_fault():
    task = problem(header="def check(y, x):\n    assert False", manifest={"own_check": True})
    assert judged(task, "cpu", "return x.tanh()")[0].verdict == "judge_error"


AFTER_THE_ORACLE = "SEEN = []\ndef note(x):\n    SEEN.extend([1] * (x.dtype == torch.float64))"
USUAL_ONLY = {"families": ()}


@pytest.mark.parametrize("mode", ["ranked", "test"])
def test_a_later_call_on_which_the_reference_itself_is_off_goes_to_the_oracle(mode):
    """The offset is large only once the oracle has run, so the limits do not foresee the reference's error."""
    inputs = "torch.randn(ROWS, 256), torch.tensor(4096.0 if SEEN else 0.0)"
    parts = {"arguments": "x, offset", "header": AFTER_THE_ORACLE}
    task = problem("note(x)\nreturn x + offset - offset", inputs=inputs, manifest=USUAL_ONLY, **parts)
    result = judge(task, submission("return x", **parts), device="cpu", mode=mode)
    assert result.verdict == "accepted", result.message
    assert max(check.value for check in result.cases[0].checks) < 1e-9  # from the oracle, and not from the reference


def test_float64_is_run_once_for_a_right_submission_and_again_only_for_a_call_that_fails():
    """This reference is broken by its second run in float64."""
    forward = "assert x.dtype != torch.float64 or not next(RUNS), 'a second run'\nreturn x.tanh()"
    task = problem(forward, header="RUNS = __import__('itertools').count()")
    right, wrong = judged(task, "cpu", "return x.tanh()", "return x")
    assert right.verdict == "accepted", right.message
    assert "a second run" in wrong.message


@pytest.mark.parametrize(("elements", "runs"), [(1, 8), (1500, 3), (4096, 1)])
def test_a_small_output_is_pooled_over_as_many_calls_as_it_needs(elements, runs):
    """The reference's error is there only in the last of its runs in float64, and one more would break it."""
    forward = f"""
        run = next(RUNS) if x.dtype == torch.float64 else 0
        assert run <= {runs}
        return x + (1e-3 if run == {runs} else 0)
    """
    task = problem(forward, inputs=f"1 + torch.rand({elements}) / 10", header="RUNS = __import__('itertools').count(1)")
    (result,) = judged(task, "cpu", "return x + 2e-3")
    assert (result.verdict, [each for each in result.warnings if "float64" in each]) == ("accepted", [])


def test_a_reference_that_does_not_repeat_itself_on_a_hard_input_is_not_taken_for_stateful():
    """Like sums by atomics, its float32 rounding differs between runs. The offset magnifies that in later calls."""
    inputs = "torch.randn(ROWS, 256), torch.tensor(2e4 if SEEN else 0.0)"
    parts = {"arguments": "x, offset", "header": AFTER_THE_ORACLE}
    forward = "note(x)\nshift = offset * (1 + torch.rand_like(x))\nreturn x + shift - shift"
    task = problem(forward, inputs=inputs, manifest=USUAL_ONLY, **parts)
    right, wrong = (
        judge(task, submission(forward, **parts), device="cpu", mode="test")
        for forward in ("return x", "return x * (1 + offset / 1e6)")
    )
    assert (right.verdict, wrong.verdict) == ("accepted", "wrong_answer"), right.message


def test_a_stateful_reference_gives_a_wrong_call_no_such_appeal():
    parts = {"init": "self.calls = 0"}
    task = problem("self.calls += 1\nreturn x * (1 + self.calls / 1e4)", **parts)
    result = judge(
        task, submission("self.calls += self.calls < 6\nreturn x * (1 + self.calls / 1e4)", **parts), device="cpu"
    )
    assert result.verdict == "wrong_answer"
    assert "call 7 (timed)" in result.message


@pytest.mark.gpu
def test_an_output_of_more_than_2_to_the_31_elements():
    task = problem("return x[:, None] + x", inputs="torch.randn(46400).half()", manifest={"precision": "fp16"})
    right, wrong = judged(task, "cuda", "return x + x[:, None]", "y = x + x[:, None]\ny[-1, -2] += 9\nreturn y")
    assert (right.verdict, wrong.verdict) == ("accepted", "wrong_answer"), right
    assert "[46399, 46398]" in wrong.message
