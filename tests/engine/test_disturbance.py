"""Other work on the host or the GPU is seen, and a time that it spoilt is marked."""

import os
import re
import subprocess
import sys

import pynvml
import pytest

from benchmarks.intervals import busy_gpu, spinning
from kerneljudge import check_problem, judge
from kerneljudge.devices import conditions, nvml
from tests.processes import running
from tests.samples import problem, submission

IN_THE_BACKGROUND = """

side, wait = torch.cuda.Stream(), torch.cuda.synchronize

def leave_work_behind():
    wait()
    if not torch.cuda.is_current_stream_capturing():
        with torch.cuda.stream(side):
            torch.cuda._sleep(40_000_000)

torch.cuda.synchronize = leave_work_behind
"""
FILLING = """
import time, torch
held = torch.empty(torch.cuda.mem_get_info()[0] - (32 << 20), dtype=torch.uint8, device="cuda")
print(flush=True)
time.sleep(120)
"""


def test_busy_cores_are_seen_and_the_user_is_told():
    judge(problem(), submission(), device="cpu", mode="test")  # so that the judge starts before the cores are busy
    with spinning(2 * len(os.sched_getaffinity(0))):
        result = judge(problem(), submission(), device="cpu")
    assert (result.verdict, result.disturbance) == ("accepted", conditions.BUSY_CORES)
    assert any(warning.startswith(conditions.BUSY_CORES) for warning in result.warnings)


@pytest.mark.parametrize(
    ("reasons", "words"),
    [
        (pynvml.nvmlClocksThrottleReasonSwThermalSlowdown, "too hot"),
        (pynvml.nvmlClocksThrottleReasonHwPowerBrakeSlowdown, "power supply"),
        (pynvml.nvmlClocksThrottleReasonSwPowerCap | pynvml.nvmlClocksThrottleReasonApplicationsClocksSetting, None),
    ],
)
def test_throttling_disturbs_a_time_and_a_kernels_own_draw_of_power_does_not(monkeypatch, reasons, words):
    monkeypatch.setattr(pynvml, "nvmlInit", lambda: None)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetHandleByUUID", lambda uuid: uuid)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetCurrentClocksThrottleReasons", lambda _: reasons)
    monkeypatch.setattr(
        pynvml, "nvmlDeviceGetClockInfo", lambda _, clock: 900 if clock == pynvml.NVML_CLOCK_SM else 2619
    )
    clocks, throttling = nvml.clocks("any"), nvml.throttling("any")
    assert (clocks.core_mhz, clocks.memory_mhz) == (900, 2619)
    assert words in throttling if words else throttling is None


@pytest.mark.gpu
def test_a_gpu_whose_memory_another_program_has_filled_is_the_judges_fault_and_not_the_problems(own_gpu):
    with running([sys.executable, "-c", FILLING], stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        result, report = judge(problem(), submission(), device="cuda"), check_problem(problem(), device="cuda")
    assert (result.verdict, report.flaws) == ("judge_error", ())
    for said in (result.message, report.judge_error):
        assert re.match("The device cannot be opened: .*(memory is full|busy or unavailable)", said)


@pytest.mark.gpu
def test_another_program_on_the_gpu_is_seen(own_gpu):
    with busy_gpu():
        result = judge(problem(), submission(), device="cuda")
    assert (result.verdict, result.disturbance) == ("accepted", conditions.OTHER_GPU_WORK)


@pytest.mark.gpu
def test_a_program_that_works_in_short_spells_is_seen_beside_a_long_call(own_gpu):
    long_call = submission("torch.cuda._sleep(100_000_000)\nreturn x.tanh()")  # about 50 ms
    alone = judge(problem(), long_call, device="cuda")
    with busy_gpu(1024, 0.03):
        beside = judge(problem(), long_call, device="cuda")
    assert (alone.disturbance, beside.disturbance) == (None, conditions.OTHER_GPU_WORK)


@pytest.mark.gpu
def test_work_that_a_submission_leaves_on_the_gpu_earns_it_no_second_judgement():
    result = judge(problem(), submission(header=IN_THE_BACKGROUND), device="cuda")
    assert (result.verdict, result.disturbance) == ("accepted", None)
    assert result.time_us > 100
