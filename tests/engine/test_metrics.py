"""What an accepted result gives beyond its time, and the profile."""

import secrets

import pytest

from kerneljudge import judge
from kerneljudge.contract import Case, Precision, Roofline
from kerneljudge.pipeline import rates
from kerneljudge.protocol import CallWork
from tests.samples import example, problem, submission

MIB = 1 << 20


def test_rates_follow_from_the_time_and_from_pytorchs_count_of_operations(device):
    task = problem("return x @ x.T", inputs="torch.randn(512, 512)")
    result = judge(task, submission("return (x + 0) @ x.T"), device=device)
    found, roofline, time_s = result.metrics.rates, result.metrics.roofline, result.time_us / 1e6
    assert found.operations_per_s * time_s == pytest.approx(2 * 512**3)
    assert found.bytes_per_s * time_s == pytest.approx(2 * MIB)
    assert found.roofline_share == pytest.approx(found.operations_per_s / roofline.operations_per_s["fp32"])
    assert (found.bound, found) == ("compute", result.cases[0].rates)
    assert result.metrics.peak_memory_bytes == pytest.approx(2 * MIB, rel=0.01)
    assert result.metrics.run_s > 0 and result.metrics.compiled_us is None


def test_counts_come_from_the_manifest_and_only_from_timed_cases_that_are_shown():
    sizes = {"shown": {}, "untimed": {"timed": False}, "secret": {"hidden": True}}
    cases = [Case(name=name, cpu={"ROWS": 64 << index}, **more) for index, (name, more) in enumerate(sizes.items())]
    task = problem(manifest={"cases": cases, "operations": "ROWS * 10", "bytes": 1000})
    result = judge(task, submission(), device="cpu")
    shown, untimed, _ = result.cases
    assert result.metrics.rates.operations_per_s * shown.time_us / 1e6 == pytest.approx(640)
    assert result.metrics.rates.bytes_per_s * shown.time_us / 1e6 == pytest.approx(1000)
    assert (untimed.passed, untimed.time_us) == (True, None)
    assert result.time_us == pytest.approx((shown.time_us * result.withheld.cases[0].time_us) ** 0.5)
    assert result.metrics.peak_memory_bytes == pytest.approx(128 * 256 * 4, rel=0.05)


@pytest.mark.parametrize(("operations", "share", "bound"), [(None, 0.1, "memory"), (5e6, 0.5, "compute")])
def test_the_roofline_is_the_slower_of_memory_and_arithmetic(operations, share, bound):
    roofline = Roofline(bytes_per_s=1e9, operations_per_s={"fp32": 1e9, "bf16": 1e10})
    found = rates.of_case(
        CallWork(elements=1, bytes=1e5, operations=operations, precision=Precision.BF16), 1000, roofline
    )
    assert (found.roofline_share, found.bound) == (pytest.approx(share), bound)


# Inductor's precompiled header and its probes of the CPU are half of this test's time.
QUICK_INDUCTOR = """
import os
os.environ.update(TORCHINDUCTOR_CPP_CACHE_PRECOMPILE_HEADERS="0", TORCHINDUCTOR_VEC_ISA_OK="1")
"""


@pytest.mark.slow
def test_torch_compile_is_timed_once_for_a_version(device):
    task = problem(f"return x.tanh()  # {secrets.token_hex()}", header=QUICK_INDUCTOR, manifest={"torch_compile": True})
    first, second = (judge(task, submission(), device=device) for _ in range(2))
    assert first.metrics.compiled_us == second.metrics.compiled_us, first.warnings
    assert second.metrics.speedup_over_compiled == pytest.approx(second.metrics.compiled_us / second.time_us)
    assert ("comparing" in first.phases_s, "comparing" in second.phases_s) == (True, False)


def test_a_reference_that_cannot_be_compiled_costs_no_verdict():
    task = problem(header="def refuse(*_, **__):\n    raise ValueError('no')\ntorch.nn.Module.compile = refuse")
    result = judge(task, submission(), device="cpu", torch_compile=True)
    assert (result.verdict, result.metrics.compiled_us) == ("accepted", None)
    assert "no time under torch.compile. It got runtime_error" in result.warnings[-1]


def test_a_profile_lists_each_kernel_and_is_not_ranked(device):
    result = judge(problem(), submission("return (x + 1 + 1 - 2).tanh() * 0 + x.tanh()"), device=device, mode="profile")
    profile = result.cases[0].profile
    assert (result.verdict, result.time_us, result.log) == ("accepted", None, "")
    assert [kernel.launches for kernel in profile if "tanh" in kernel.name] == [2]
    assert [kernel.time_us for kernel in profile] == sorted((kernel.time_us for kernel in profile), reverse=True)


@pytest.mark.gpu
@pytest.mark.parametrize("file", ["cuda_row_in_registers.py", "triton_row_per_program.py"])
def test_a_profile_names_a_custom_kernel(file):
    result = judge("softmax", example(f"softmax/submissions/accepted/{file}"), device="cuda", mode="profile")
    (kernel,) = result.cases[0].profile
    assert ("softmax_rows" in kernel.name, kernel.launches, kernel.time_us > 0) == (True, 1, True)
