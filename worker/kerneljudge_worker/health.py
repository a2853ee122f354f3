"""Whether a worker is fit to claim: it needs room on its disks, and devices that work."""

import logging
import math
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from kerneljudge.contract import Environment
from kerneljudge.pipeline import Cancelled, check_device, check_disks

RECHECK_S = 5

log = logging.getLogger(__name__)


class Health:
    """The devices are checked at the start, after each fault of the judge, and then until they pass."""

    def __init__(self, environments: Sequence[Environment], min_free_mib: int, stopping: threading.Event) -> None:
        self.fault: str | None = None
        self._environments, self._min_free_mib, self._stopping = environments, min_free_mib, stopping
        self._device_fault: str | None = None
        self._due_s = 0.0

    def suspect(self) -> None:
        self._due_s = 0

    def allows_work(self) -> bool:
        """For one thread at a time."""
        if time.monotonic() >= self._due_s:
            self._due_s = math.inf
            with suppress(Cancelled):
                faults = (check_device(each.device, self._stopping) for each in self._environments)
                self._device_fault = next(filter(None, faults), None)
            if self._device_fault:
                self._due_s = time.monotonic() + RECHECK_S
        if (fault := check_disks(self._min_free_mib) or self._device_fault) != self.fault:
            log.warning(f"Not claiming jobs. {fault}" if fault else "Claiming jobs again.")
            self.fault = fault
        return fault is None
