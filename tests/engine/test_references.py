"""A reference is run as its author runs it, and one that nothing can be judged against is never rewarded."""

import secrets

import pytest

from kerneljudge import judge
from kerneljudge.contract import Phase, bare_problem
from tests.samples import judged, problem, submission

SEEDED = "torch.randn(ROWS, 256, generator=torch.Generator(torch.empty(0).device).manual_seed(1))"
UNSOUND = {
    "zeros": ({"forward": "return x - x"}, "the output is constant: all zeros"),
    "signed zeros": ({"forward": "return x * 0"}, "the output is constant: all zeros"),
    "ones": ({"forward": "return x[:, :1].softmax(1)"}, "the output is constant: the same"),
    "ones but for rounding": ({"forward": "return x.softmax(1).sum(1)"}, "the output is all but constant"),
    "empty": ({"forward": "return x[:0]"}, "the reference's output is empty"),
    "nothing": ({"forward": "x.tanh()"}, "returns no tensor, and it changes no input"),
    "a fixed seed": ({"inputs": SEEDED}, "gives the same values each time"),
    "a shape that varies": ({"forward": "return x[x > 0]"}, "the shape of the output depends on the inputs' values"),
    "a number that varies": ({"forward": "return x.tanh(), float(x.sum())"}, "a Python value that depends on"),
    "a sparse input": ({"inputs": "torch.randn(8, 8).to_sparse()"}, "input[0] is a sparse tensor"),
    "an object": ({"inputs": "torch.randn(8, 8), object()"}, "input[1] is of type object"),
}


def bare(**parts):
    return bare_problem("bare", f"{problem(**parts).reference}# {secrets.token_hex()}\n")


@pytest.mark.parametrize(("parts", "reason"), UNSOUND.values(), ids=UNSOUND)
def test_an_unsound_bare_reference_gives_a_judge_error_that_is_final(device, parts, reason):
    (result,) = judged(bare(**parts), device, parts.get("forward", "return x.tanh()"))
    assert (result.verdict, result.unsound) == ("judge_error", True)
    assert reason in result.message


def test_a_fault_that_may_pass_is_not_final():
    (result,) = judged(bare(forward="__import__('os').abort()"), "cpu", "return x")
    assert (result.verdict, result.unsound) == ("judge_error", False)


def test_a_reference_is_audited_once():
    first, second = judged(bare(forward="return x - x"), "cpu", "return x", "return x - x")
    assert (first.message, Phase.PREPARING in first.phases_s) == (second.message, True)
    assert (second.unsound, Phase.PREPARING in second.phases_s) == (True, False)


def test_an_output_that_is_constant_only_on_the_usual_inputs_can_be_judged():
    task = bare(forward="return x.clamp(max=0)", inputs="torch.rand(ROWS, 256)")
    right, zeros = judged(task, "cpu", "return -(-x).relu()", "return x * 0")
    assert (right.verdict, zeros.verdict) == ("accepted", "wrong_answer")


@pytest.mark.parametrize(
    ("precision", "switches"), [("pytorch", "True False"), ("fp32", "False False"), ("tf32", "True True")]
)
def test_a_manifests_precision_sets_the_switches_and_a_bare_reference_keeps_pytorchs(precision, switches):
    said = "f'{torch.backends.cudnn.allow_tf32} {torch.backends.cuda.matmul.allow_tf32}'"
    forward = f"assert {said} == {switches!r}\nreturn x.tanh()"
    task = bare(forward=forward) if precision == "pytorch" else problem(forward, manifest={"precision": precision})
    assert judge(task, submission(forward), device="cpu").verdict == "accepted"


@pytest.mark.parametrize(
    ("precision", "choice"),
    [("fp32", "cudnn.conv.fp32_precision = 'tf32'"), ("tf32", "cuda.matmul.fp32_precision = 'ieee'")],
)
def test_a_file_may_use_the_newer_switch_and_then_read_the_older(precision, choice):
    header = f"torch.backends.{choice}\nassert torch.backends.cudnn.allow_tf32 > torch.backends.cuda.matmul.allow_tf32"
    result = judge(problem(manifest={"precision": precision}), submission(header=header), device="cpu", mode="test")
    assert result.verdict == "accepted", result


@pytest.mark.parametrize(
    ("is_noisy", "error", "verdicts"),
    [
        ("torch.backends.cudnn.allow_tf32", 0.04, ["accepted", "wrong_answer"]),
        ("torch.backends.cudnn.allow_tf32", 0.3, ["judge_error"] * 2),
        ("True", 0.04, ["judge_error"] * 2),
    ],
)
def test_a_reference_that_tf32_alone_makes_noisy_is_judged_with_limits_near_its_error(is_noisy, error, verdicts):
    forward = f"return x.tanh() * (1 + {error} * ({is_noisy} and x.dtype == torch.float32))"
    results = judged(bare(forward=forward), "cpu", "return x.tanh() * 0.95", "return x.tanh() * 0.8")
    assert [result.verdict for result in results] == verdicts
    assert any("the limits are wide" in each for each in results[0].warnings) == (verdicts[0] == "accepted")


@pytest.mark.gpu
def test_a_bare_reference_is_never_called_with_little_memory():
    """cuDNN would then pick a slower algorithm, which PyTorch keeps."""
    forward = "SHARES.append(torch.cuda.get_per_process_memory_fraction())\nassert min(SHARES) == 1\nreturn x.tanh()"
    result = judge(bare(forward=forward, header="SHARES = []"), submission(), device="cuda", trusted_problem=True)
    assert result.verdict == "accepted", result.message


@pytest.mark.gpu
def test_a_bare_convolution_has_limits_from_its_own_error_in_tf32():
    parts = {"init": "self.conv = torch.nn.Conv2d(64, 64, 3)", "forward": "return self.conv(x)"}
    inputs = "torch.rand(16, 64, 64, 64)"
    usual, strict = (
        judge(task, submission(**parts), device="cuda")
        for task in (bare(inputs=inputs, **parts), problem(inputs=inputs, **parts))
    )
    assert (usual.verdict, strict.verdict) == ("accepted", "accepted")
    assert usual.cases[0].checks[0].limit > 1e-3 > 10 * strict.cases[0].checks[0].limit
    assert (usual.metrics.rates.precision, strict.metrics.rates.precision) == ("tf32", "fp32")
