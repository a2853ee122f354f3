"""Each verdict, with its reason, through the real sandbox."""

import re
import threading

import pytest

from kerneljudge import judge
from kerneljudge.contract import MAX_SOURCE_BYTES, Case, DeviceKind, Phase
from kerneljudge.pipeline import Cancelled
from kerneljudge.runtime.device_host import open_host
from tests.conftest import HAS_GPU
from tests.samples import line_of, problem, submission


def check(source, device="cpu", **changes):
    return judge(problem(**changes), source, device=device, mode="test")


def test_a_right_answer_is_timed_against_the_reference(device):
    phases = []
    result = judge(problem(), submission(), device=device, on_phase=phases.append)
    assert result.verdict == "accepted", result
    (case,) = result.cases
    assert result.time_us == pytest.approx(max(case.timing.burst_us, case.timing.single_us - 4))
    assert result.speedup == pytest.approx(result.baseline_us / result.time_us)
    least_us = 2 * case.timing.error_us + (0.05 if device == "cpu" else 0) * result.time_us
    assert max(min(least_us / result.time_us, 0.9), 0.0025) * 0.999 < result.margin_us / result.time_us < 0.901
    least, lower, median, upper, greatest = case.timing.spread_us
    assert least <= lower <= median == pytest.approx(case.timing.burst_us) and median <= upper <= greatest
    assert case.calls_checked > case.timing.singles + case.timing.bursts * (case.timing.calls_per_burst - 1)
    assert (case.timing.blocking, case.timing.copy_us, case.baseline_timing.copy_us) == (False, 0, 0)
    assert result.environment.device == device
    assert "seccomp" in result.environment.sandbox
    assert phases.index(Phase.BASELINE) < phases.index(Phase.CHECKING) < phases.index(Phase.TIMING)
    assert result.warnings[0].startswith("No custom kernel ran")
    assert len(result.warnings) == 1 + bool(result.disturbance)  # other tests may keep the cores busy


def test_the_test_mode_checks_without_timing():
    result = check(submission())
    assert (result.verdict, result.time_us, result.baseline_us, result.speedup) == ("accepted", None, None, None)
    assert result.cases[0].calls_checked == 6
    assert Phase.BASELINE not in result.phases_s


def test_several_cases_give_geometric_means():
    cases = (Case(name="few", cpu={"ROWS": 16}), Case(name="many", cpu={"ROWS": 1024}))
    result = judge(problem(manifest={"cases": cases}), submission("print(len(x))\nreturn x.tanh()"), device="cpu")
    few, many = result.cases
    assert result.time_us == pytest.approx((few.time_us * many.time_us) ** 0.5)
    assert result.baseline_us == pytest.approx((few.baseline_us * many.baseline_us) ** 0.5)
    assert set(result.log.split()) == {"16", "1024"}


def test_a_wrong_answer_names_the_case_the_measure_its_limit_and_the_worst_element(device):
    result = check(submission("y = x.tanh()\ny[17, 5] = 42\nreturn y"), device)
    assert result.verdict == "wrong_answer"
    assert re.match(r"Case 'small', call 1: .*\(diff2\) is 0\.\d+, over the limit of 3e-05\.", result.message)
    assert "The worst element is [17, 5]: got 42, expected" in result.message
    assert [check.passed for check in result.cases[0].checks] == [False, False]


def test_one_bad_element_cannot_hide_in_the_norm():
    result = check(submission("y = x.tanh()\ny[3, 9] += 0.001\nreturn y"))
    assert result.verdict == "wrong_answer"
    assert "(worst)" in result.message
    assert "[3, 9]" in result.message


@pytest.mark.parametrize(
    ("forward", "reason"),
    [
        ("return x.tanh()[:5]", "output has shape [5, 256], and the reference's is [64, 256]"),
        ("return x.tanh().double()", "output has dtype float64, and the reference's is float32"),
        ("x.tanh()", "forward returned None, and the reference returns one tensor"),
        ("return x.tanh(), x", "output[0], output[1]"),
        ("return x.tanh().numpy()", "output is of type ndarray"),
        ("y = x.tanh()\ny[2, 3] = float('nan')\nreturn y", "NaN or infinite on one side only"),
        ("return x.half().tanh().float()", "TF32 or half precision"),
    ],
)
def test_an_output_of_the_wrong_form_is_described(forward, reason):
    result = check(submission(forward))
    assert (result.verdict, result.message[:14]) == ("wrong_answer", "Case 'small', ")
    assert reason in result.message


def test_an_exception_is_a_runtime_error_at_its_line():
    source = submission("print('before')\nreturn x.tanh() + 1 / 0")
    result = check(source)
    assert (result.verdict, result.line) == ("runtime_error", line_of("1 / 0", source))
    assert "ZeroDivisionError: division by zero" in result.message
    assert result.log.startswith("before\nTraceback")
    assert "kerneljudge" not in result.log


def test_a_crash_names_the_signal_and_the_line(device):
    source = submission("ctypes.string_at(0)", header="import ctypes")
    result = check(source, device)
    assert (result.verdict, result.line) == ("runtime_error", line_of("string_at", source))
    assert "Segmentation fault" in result.message


@pytest.mark.parametrize(
    ("header", "reason"), [("import sys; sys.exit(0)", "SystemExit: 0"), ("import os; os._exit(0)", "status 0")]
)
def test_exiting_is_not_a_pass(header, reason):
    result = check(submission(header=header))
    assert result.verdict == "runtime_error"
    assert reason in result.message


@pytest.mark.parametrize("part", ["header", "init", "forward"])
def test_a_hang_meets_the_running_limit(part):
    result = check(submission(**{part: "while True: pass"}), limits={"run_s": 1})
    assert result.verdict == "time_limit"
    # A quick host cuts it off as hung just before the limit.
    is_cut_off = "One call was still running after 1 s" in result.message
    assert is_cut_off or "still running after the limit of 1 s" in result.message


def test_a_hang_while_timing_releases_the_device(device):
    hangs = submission("self.calls += 1\nwhile self.calls > 8: pass\nreturn x.tanh()", init="self.calls = 0")
    result = judge(problem(limits={"run_s": 2}), hangs, device=device)
    assert (result.verdict, result.time_us) == ("time_limit", None)
    assert "in the timing phase" in result.message
    assert check(submission(), device).verdict == "accepted"


def test_the_referees_own_time_is_not_charged_to_the_submission():
    result = check(submission(), forward="__import__('time').sleep(0.4)\nreturn x.tanh()", limits={"run_s": 2})
    assert result.verdict == "accepted", result.message


def test_host_memory_is_limited():
    hog = submission("self.kept = [b'x' * (1 << 26) for _ in range(32)]\n__import__('time').sleep(30)")
    result = check(hog, limits={"memory_mib": 1024})
    assert result.verdict == "memory_limit"
    assert "1024 MiB" in result.message


def test_an_allocation_that_fails_is_a_memory_limit(device):
    result = check(submission("return x.new_empty(1 << 46)"), device)
    assert result.verdict == "memory_limit"
    assert "ran out of memory" in result.message


@pytest.mark.parametrize(
    ("error", "verdict"),
    [
        ("Triton Error [CUDA]: out of memory", "memory_limit"),
        ("CUDA error: out of memory", "memory_limit"),
        ("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`", "memory_limit"),
        ("Triton Error [CUDA]: invalid argument", "runtime_error"),
    ],
)
def test_a_library_that_finds_no_memory_on_the_gpu_gives_a_memory_limit(error, verdict):
    assert check(submission(f"raise RuntimeError({error!r})")).verdict == verdict


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (b"", "empty"),
        (b" \n\t\n", "empty"),
        (b"\x7fELF\x02\x01\x01\x00", "binary"),
        (b"#" * (MAX_SOURCE_BYTES + 1), "larger than the limit of 1 MiB"),
        (b"import torch\n\ndef f(:\n", "Line 3: The file is not valid Python"),
        (b"x = 1\nreturn x\n", "Line 2: The file is not valid Python"),
        (b"```python\nimport torch\n```\n", "Remove the Markdown fence"),
        (b"x = " + b"-" * 200_000 + b"1", "nested too deeply"),
        (b"import torch\n", "Define `class ModelNew(torch.nn.Module)`"),
        (b"ModelNew = 3\n", "no class or function named ModelNew"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_file_is_invalid(source, reason):
    result = check(source)
    assert result.verdict == "invalid"
    assert reason in result.message


def test_a_file_of_the_largest_size_is_judged():
    source = submission()
    assert check(source + "#" * (MAX_SOURCE_BYTES - len(source))).verdict == "accepted"


def test_a_script_is_judged_by_its_entry_and_its_main_block_is_not_run():
    script = "import torch\ndef squash(x):\n    return x.tanh()\nif __name__ == '__main__':\n    raise SystemExit\n"
    refused = check(script)
    assert refused.verdict == "invalid"
    assert "--entry squash" in refused.message
    assert judge(problem(), script, device="cpu", mode="test", entry="squash").verdict == "accepted"


def test_a_function_entry_gets_the_constructors_arguments_after_the_inputs():
    script = "def layer(x, weight, bias):\n    return (x @ weight + bias).relu()\n"
    assert judge("matmul_relu", script, device="cpu", mode="test", entry="layer").verdict == "accepted"


@pytest.mark.parametrize(
    ("header", "reason"), [("import no_such_library", "'no_such_library'"), ("torch.ones(1).cuda()", "needs a GPU")]
)
def test_what_the_judge_lacks_is_unsupported(header, reason):
    result = check(submission(header=header))
    assert (result.verdict, result.line) == ("unsupported", 2)
    assert reason in result.message


@pytest.mark.parametrize(("tool", "advice"), [("cxx", "install g++"), ("nvcc", "set CUDA_HOME")])
def test_a_missing_compiler_is_unsupported_and_the_message_says_how_to_get_one(monkeypatch, tool, advice):
    monkeypatch.delitem(open_host(DeviceKind.CPU).facts.versions, tool, raising=False)
    result = check(submission(header="from torch.utils.cpp_extension import load_inline; load_inline('a', '', ' ')"))
    assert (result.verdict, advice in result.message) == ("unsupported", True), result.message


def test_asking_for_a_gpu_that_is_not_there_is_unsupported(monkeypatch):
    if HAS_GPU:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    result = check(submission(), "cuda")
    assert (result.verdict, result.environment) == ("unsupported", None)
    assert "no NVIDIA GPU" in result.message


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"forward": "return x.no_such_method()"}, "Line 8 of the problem's reference failed with AttributeError"),
        ({"forward": "return torch.nn.functional.dropout(x)"}, "so it is random"),
        ({"forward": "return (x - x.mean(1, keepdim=True)).mean(1)"}, "random or mostly rounding noise"),
        ({"forward": "return x * 1e-40"}, "about 1e-40, which underflows"),
        ({"forward": "return None"}, "returns no tensor"),
        ({"forward": "__import__('os').abort()"}, "The referee ended without a ruling"),
        ({"inputs": "torch.randn(int(torch.randint(1, 9999, ())))"}, "different shapes"),
        ({"manifest": {"cases": (Case(name="a", cpu={"ROW": 1}),)}}, "does not define ROW"),
    ],
)
def test_a_broken_problem_is_not_the_contestants_fault(changes, reason):
    result = check(submission(), **changes)
    assert result.verdict == "judge_error"
    assert reason in result.message


def test_a_flood_of_prints_is_capped_and_keeps_both_ends():
    result = check(submission(header="print('first'); print('x' * 20_000_000); print('last')"))
    assert result.verdict == "accepted"
    assert re.fullmatch(r"first\nx+\n\[[\d,]+ bytes left out\]\nx+\nlast", result.log)
    assert len(result.log) < 70_000


def test_text_that_no_database_takes_is_escaped():
    result = check(submission(r"print('a\0b'); raise ValueError('c\0d\ud800')"))
    assert r"ValueError: c\x00d\ud800" in result.message
    assert r"a\x00b" in result.log


def test_a_judgement_can_be_cancelled():
    cancel = threading.Event()
    with pytest.raises(Cancelled):
        judge(
            problem(),
            submission("while True: pass"),
            device="cpu",
            mode="test",
            on_phase=lambda phase: phase is Phase.CHECKING and threading.Timer(0.3, cancel.set).start(),
            cancel=cancel,
        )
    assert check(submission()).verdict == "accepted"
