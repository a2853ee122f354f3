"""The lengths of timed rounds, and which of them were taken while something else disturbed the device."""

import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from kerneljudge.contract import Clocks
from kerneljudge.devices.conditions import OTHER_GPU_WORK, Conditions
from kerneljudge.devices.interface import RefereeSide

FEWEST = 3
_LONG_US = 10_000


@dataclass
class _Sample:
    length_us: float
    disturbance: str | None


class Samples:
    """The lengths of one kind of round. Only the undisturbed ones count, if there are enough of them."""

    def __init__(self) -> None:
        self.taken: list[_Sample] = []

    def __len__(self) -> int:
        return len(self.taken)

    @property
    def disturbance(self) -> str | None:
        """The commonest disturbance, or None if a third are undisturbed.

        Fewer could be ones that the lookout just missed.
        """
        causes = [sample.disturbance for sample in self.taken if sample.disturbance]
        undisturbed = len(self) - len(causes)
        if causes and undisturbed < max(FEWEST, len(self) / 3):
            return statistics.mode(causes)
        return None

    @property
    def counted_us(self) -> list[float]:
        counts_all = self.disturbance is not None
        return [sample.length_us for sample in self.taken if counts_all or not sample.disturbance]


class Lookout:
    """Looks at the device between rounds. A round is undisturbed if the looks before and after it found nothing.

    A program that works in short spells can hit most long rounds and few looks. So a look lasts twice as long as the
    call before it, and other work on the GPU counts against every long call that came earlier.
    """

    def __init__(self, side: RefereeSide) -> None:
        self._side = side
        self.patience_s = side.patience_s  # The time that is left for repeating disturbed rounds.
        self._seen: list[Conditions] = []
        self._unconfirmed: list[_Sample] = []
        self._long: list[_Sample] = []
        self._looked = 0.0
        self._needs_host = False

    def begin(self, *, needs_host: bool) -> None:
        """Takes the look before a player's first timed round.

        `needs_host` says that the host's speed affects its time.
        """
        self._needs_host = needs_host
        self._look()
        # The work may be what a stopped process had queued, which will end.
        while self._seen[-1].disturbance == OTHER_GPU_WORK and self.patience_s > 0:
            before = self._looked
            self._look()
            self.patience_s -= self._looked - before

    def add(self, samples: Samples, length_us: float) -> None:
        samples.taken.append(sample := _Sample(length_us, self._seen[-1].disturbance))
        self._unconfirmed.append(sample)
        if length_us > _LONG_US:
            self._long.append(sample)
        if time.monotonic() - self._looked >= self._side.look_interval_s:
            self._look()

    def confirm(self) -> None:
        """Looks at the device, if need be, to settle whether the latest rounds were disturbed."""
        if self._unconfirmed:
            self._look()

    def repeat_while_disturbed(self, kinds: Iterable[Samples], take: Callable[[], float]) -> None:
        """Calls `take` until no samples are disturbed or patience runs out.

        `take` plays rounds and returns their seconds.
        """
        while True:
            self.confirm()
            if self.patience_s <= 0 or not any(samples.disturbance for samples in kinds):
                return
            self.patience_s -= take()

    def clocks(self) -> Clocks | None:
        """Returns the median of the clock speeds that were seen."""
        seen = sorted((each.clocks for each in self._seen if each.clocks), key=lambda clocks: clocks.core_mhz)
        return seen[len(seen) // 2] if seen else None

    def _look(self) -> None:
        span_us = 2 * max((sample.length_us for sample in self._unconfirmed), default=0)
        self._seen.append(found := self._side.conditions(needs_host=self._needs_host, span_us=span_us))
        for sample in self._unconfirmed + (self._long if found.disturbance == OTHER_GPU_WORK else []):
            sample.disturbance = sample.disturbance or found.disturbance
        self._unconfirmed.clear()
        self._looked = time.monotonic()
