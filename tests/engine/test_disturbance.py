"""Other work on the host or the GPU is seen, and a time that it spoilt is marked."""

import os

import pynvml
import pytest

from benchmarks.intervals import busy_gpu, spinning
from kerneljudge import judge
from kerneljudge.devices import conditions, nvml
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
def test_another_program_on_the_gpu_is_seen():
    with busy_gpu():
        result = judge(problem(), submission(), device="cuda")
    assert (result.verdict, result.disturbance) == ("accepted", conditions.OTHER_GPU_WORK)


@pytest.mark.gpu
def test_work_that_a_submission_leaves_on_the_gpu_earns_it_no_second_judgement():
    result = judge(problem(), submission(header=IN_THE_BACKGROUND), device="cuda")
    assert (result.verdict, result.disturbance) == ("accepted", None)
    assert result.time_us > 100
