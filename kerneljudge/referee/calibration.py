"""Measures how long a round takes with no calls in it. That overhead is subtracted from every time."""

import statistics
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kerneljudge.protocol import Style
from kerneljudge.referee.rounds import Rounds
from kerneljudge.referee.samples import FEWEST, Lookout, Samples

_SINGLES_PER_PASS, _QUEUED_PER_PASS, _MOST_PASSES = 10, 2, 10
_BUDGET_S, _HOST_BUDGET_S = 0.2, 0.05
_HELD_UP = 1.5  # An empty round that takes over this many times the shortest was held up by another program.


@dataclass(frozen=True)
class EmptyRounds:
    # The empty round's time for each length of burst, run as a graph where the device can capture one.
    bursts_us: Mapping[int, float]
    stream_us: float = 0  # The extra time that launching on a stream takes.
    disturbance: str | None = None

    def length_us(self, calls: int, style: Style) -> float:
        """Returns the overhead to subtract.

        Blocking rounds get that of queued ones, or claiming to block would gain time.
        """
        return self.bursts_us[calls] + (0 if style is Style.CAPTURED else self.stream_us)


def calibrate(rounds: Rounds, lookout: Lookout) -> EmptyRounds:
    """Measures the empty rounds, before any submission is loaded.

    The kinds of round take turns, since their lengths drift by about a microsecond.
    """
    side = rounds.side
    usual = Style.CAPTURED if side.can_queue else Style.QUEUED
    lengths = [1 << step for step in range(side.layout.max_calls.bit_length())]
    one_pass = [(1, usual)] * _SINGLES_PER_PASS
    if side.can_queue:
        one_pass += [(1, Style.QUEUED)] * _QUEUED_PER_PASS
    if side.times_staging:
        one_pass += [(calls, usual) for calls in lengths[1:]]
    found = {kind: Samples() for kind in one_pass}

    def take_pass() -> float:
        began = time.monotonic()
        for calls, style in one_pass:
            lookout.add(found[calls, style], rounds.play(calls, style, is_empty=True).elapsed_us)
        return time.monotonic() - began

    lookout.begin(needs_host=False)
    left_s = _BUDGET_S if side.can_queue else _HOST_BUDGET_S
    for _ in range(_MOST_PASSES):
        left_s -= take_pass()
        if left_s < 0 and min(map(len, found.values())) >= FEWEST:
            break
    lookout.repeat_while_disturbed(found.values(), take_pass)

    lengths_us = {kind: _not_held_up(samples.counted_us) for kind, samples in found.items()}
    single_us = lengths_us[1, usual]
    return EmptyRounds(
        bursts_us={calls: lengths_us.get((calls, usual), single_us) for calls in lengths},
        stream_us=lengths_us[1, Style.QUEUED] - single_us,
        disturbance=next((samples.disturbance for samples in found.values() if samples.disturbance), None),
    )


def _not_held_up(empty_us: Sequence[float]) -> float:
    """Returns the median of the rounds that were not held up. An overhead that is too high would shorten every time."""
    limit_us = _HELD_UP * min(empty_us)
    return statistics.median(each for each in empty_us if each <= limit_us)
