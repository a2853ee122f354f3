"""What can make a time untrue from outside: another program on the GPU, throttled clocks, and busy cores."""

import hashlib
import logging
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pynvml

from kerneljudge.contract import Clocks

OTHER_GPU_WORK = "Another program was using the GPU."
BUSY_CORES = "Other programs kept the host's cores busy."

# The cap on power is not among these. A kernel reaches it by its own draw, and does so in every judgement.
_THROTTLING = {
    pynvml.nvmlClocksThrottleReasonSwThermalSlowdown: "The GPU was too hot, and lowered its clocks.",
    pynvml.nvmlClocksThrottleReasonHwThermalSlowdown: "The GPU was too hot, and lowered its clocks.",
    pynvml.nvmlClocksThrottleReasonHwPowerBrakeSlowdown: "The host's power supply made the GPU lower its clocks.",
    pynvml.nvmlClocksThrottleReasonHwSlowdown: "The GPU lowered its clocks to protect itself.",
}
_SPIN_S = 0.008  # longer than the slice that Linux gives a thread which has just woken
_LEAST_SHARE = 0.8
_BLOCK = bytes(256 << 10)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Conditions:
    disturbance: str | None = None
    clocks: Clocks | None = None


def are_cores_busy(cores: int) -> bool:
    """Whether that many threads have to wait for a core. It also sees a container's quota, and other containers."""
    with ThreadPoolExecutor(cores) as pool:
        shares = [pool.submit(_share_of_a_core) for _ in range(cores)]
    return statistics.mean(share.result() for share in shares) < _LEAST_SHARE


def _share_of_a_core() -> float:
    began, began_running = time.perf_counter(), time.thread_time()
    while (elapsed_s := time.perf_counter() - began) < _SPIN_S:
        hashlib.md5(_BLOCK, usedforsecurity=False)  # unlike a loop of Python's, it lets the other threads run
    return (time.thread_time() - began_running) / elapsed_s


class GpuSensors:
    """A GPU's clocks, and why they are lowered. Some hosts, such as WSL, do not tell."""

    def __init__(self, uuid: str) -> None:
        self._handle = None
        try:
            pynvml.nvmlInit()
            self._handle = pynvml.nvmlDeviceGetHandleByUUID(f"GPU-{uuid}")
            self.read()
        except pynvml.NVMLError as error:
            log.warning("The GPU's clocks cannot be read, so throttling goes unseen: %s", error)
            self._handle = None

    def read(self) -> Conditions:
        if self._handle is None:
            return Conditions()
        reasons = pynvml.nvmlDeviceGetCurrentClocksThrottleReasons(self._handle)
        clocks = Clocks(
            core_mhz=pynvml.nvmlDeviceGetClockInfo(self._handle, pynvml.NVML_CLOCK_SM),
            memory_mhz=pynvml.nvmlDeviceGetClockInfo(self._handle, pynvml.NVML_CLOCK_MEM),
        )
        return Conditions(next((words for reason, words in _THROTTLING.items() if reasons & reason), None), clocks)
