"""What NVIDIA's management library tells of a GPU. Each function gives None on a host that does not tell."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import pynvml

from kerneljudge.contract import Clocks
from kerneljudge.contract.phrases import Phrase

# The cap on power is not among these. A kernel reaches it by its own draw, and does so in every judgement.
_THROTTLING = {
    pynvml.nvmlClocksThrottleReasonSwThermalSlowdown: Phrase("The GPU was too hot, and lowered its clocks."),
    pynvml.nvmlClocksThrottleReasonHwThermalSlowdown: Phrase("The GPU was too hot, and lowered its clocks."),
    pynvml.nvmlClocksThrottleReasonHwPowerBrakeSlowdown: Phrase(
        "The host's power supply made the GPU lower its clocks."
    ),
    pynvml.nvmlClocksThrottleReasonHwSlowdown: Phrase("The GPU lowered its clocks to protect itself."),
}

logger = logging.getLogger(__name__)

T = TypeVar("T")

_unavailable: set[str] = set()


@cache
def gpu_count() -> int | None:
    def read() -> int:
        pynvml.nvmlInit()
        return int(pynvml.nvmlDeviceGetCount())

    return _ask("number of GPUs", read)


@cache
def mig_gpus() -> tuple[str, ...] | None:
    """If any GPU is split by MIG, the UUIDs of the instances, and of the GPUs that are whole. Else it is empty."""

    def read() -> tuple[str, ...]:
        pynvml.nvmlInit()
        gpus = [pynvml.nvmlDeviceGetHandleByIndex(index) for index in range(pynvml.nvmlDeviceGetCount())]
        if not any(map(_is_split, gpus)):
            return ()
        parts = (part for gpu in gpus for part in (_instances(gpu) if _is_split(gpu) else [gpu]))
        return tuple(map(pynvml.nvmlDeviceGetUUID, parts))

    return _ask("MIG instances", read)


def _is_split(gpu: Any) -> bool:
    try:
        return bool(pynvml.nvmlDeviceGetMigMode(gpu)[0] == pynvml.NVML_DEVICE_MIG_ENABLE)
    except pynvml.NVMLError_NotSupported:
        return False


def _instances(gpu: Any) -> list[Any]:
    found = []
    for index in range(pynvml.nvmlDeviceGetMaxMigDeviceCount(gpu)):
        with suppress(pynvml.NVMLError_NotFound):  # an empty place
            found.append(pynvml.nvmlDeviceGetMigDeviceHandleByIndex(gpu, index))
    return found


def free_bytes(uuid: str) -> int | None:
    return _ask("free memory", lambda: int(pynvml.nvmlDeviceGetMemoryInfo(_handle(uuid)).free))


def clocks(uuid: str) -> Clocks | None:
    def read() -> Clocks:
        return Clocks(
            core_mhz=pynvml.nvmlDeviceGetClockInfo(_handle(uuid), pynvml.NVML_CLOCK_SM),
            memory_mhz=pynvml.nvmlDeviceGetClockInfo(_handle(uuid), pynvml.NVML_CLOCK_MEM),
        )

    return _ask("clocks", read)


def throttling(uuid: str) -> str | None:
    """A sentence on why the GPU's clocks are lowered, if they are."""
    reasons = _ask("throttling", lambda: pynvml.nvmlDeviceGetCurrentClocksThrottleReasons(_handle(uuid))) or 0
    return next((words for reason, words in _THROTTLING.items() if reasons & reason), None)


@cache
def _handle(uuid: str) -> Any:
    pynvml.nvmlInit()
    return pynvml.nvmlDeviceGetHandleByUUID(f"GPU-{uuid}")


def _ask(what: str, read: Callable[[], T]) -> T | None:
    if what not in _unavailable:
        try:
            return read()
        except pynvml.NVMLError as error:
            logger.info("NVML does not give the %s: %s", what, error)
            _unavailable.add(what)
    return None
