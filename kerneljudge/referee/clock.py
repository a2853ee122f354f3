"""Turns rounds into a time for one call. The reference and the submission are timed by this same rule.

Bursts of about 5 ms are precise, but their calls can be fused into one. Single calls cannot be fused, but a few
microseconds of them can be hidden. So the time is the larger of the bursts' median and the singles' lower quartile.
"""

import math
import statistics
import time
from collections.abc import Mapping
from contextlib import suppress

from kerneljudge.contract import Timing
from kerneljudge.devices.layout import Layout, Record, aligned
from kerneljudge.protocol import Style
from kerneljudge.referee.rounds import Played, Rounds, WrongAnswer

_BURST_US = 5000
_MAX_CALLS = 256  # the driver queues about a thousand launches, and then blocks the host
_MAX_BURST_BYTES = 10 << 30
_BURSTS, _SINGLES, _FEWEST = 9, 41, 3
_BUDGET_S = 1.5  # for each kind of round, once there are `_FEWEST`
_RETRIES = 3
_GRACE_S = 0.05
_RESOLUTION_US = 0.1


def plan_layout(inputs: Record, outputs: Record, free_bytes: int) -> Layout:
    """Room for the longest burst. Each call's inputs are held twice, and its outputs three and a half times."""
    call_bytes = inputs.nbytes + outputs.nbytes
    fitting = min(_MAX_BURST_BYTES, free_bytes // 7) // call_bytes
    max_calls = 1 << int(math.log2(min(max(fitting, 1), _MAX_CALLS)))
    # PyTorch rounds allocations up, and a call's intermediate results come from the heap too.
    heap_bytes = max_calls * outputs.nbytes * 3 // 2 + min(8 * call_bytes + (256 << 20), free_bytes // 8)
    return Layout(inputs=inputs, outputs=outputs, max_calls=max_calls, heap_bytes=aligned(heap_bytes))


def calibrate(rounds: Rounds) -> dict[int, float]:
    """The length of the empty round, for each length of burst. Done before any of the submission's code is loaded."""
    ladder = [1 << step for step in range(rounds.side.layout.max_calls.bit_length())]
    empty_us = {}
    for calls in ladder:
        rounds.play(calls, Style.EMPTY)
        samples = [rounds.play(calls, Style.EMPTY).elapsed_us for _ in range(_SINGLES if calls == 1 else 5)]
        empty_us[calls] = statistics.median(samples)
    return empty_us


class Clock:
    """Times one player, which has been warmed up."""

    def __init__(self, rounds: Rounds, empty_us: Mapping[int, float]) -> None:
        self._rounds, self._empty_us = rounds, empty_us
        self._style = Style.BLOCKING
        self._queueing_s = 0.0  # for one call

    def measure(self) -> Timing:
        side = self._rounds.side
        trial = self._rounds.play(1, Style.BLOCKING)
        self._queueing_s = trial.elapsed_us / 1e6
        if side.can_queue:
            self._choose_style()
        singles = self._sample(1, _SINGLES)
        singles_us = [self._per_call_us(played, 1) for played in singles]
        calls = self._choose_calls(statistics.median(singles_us))
        bursts = singles if calls == 1 else self._sample(calls, _BURSTS)
        copied_bytes = min(max(played.copied_bytes for played in singles), side.layout.outputs.nbytes)
        return Timing(
            burst_us=statistics.median(self._per_call_us(played, calls) for played in bursts),
            single_us=statistics.quantiles(singles_us, method="inclusive")[0],
            calls_per_burst=calls,
            bursts=len(bursts),
            singles=len(singles),
            blocking=side.can_queue and self._style is Style.BLOCKING,
            copy_us=side.copy_us(copied_bytes) if copied_bytes else 0,
        )

    def _choose_style(self) -> None:
        """Calls that synchronise stall behind the gate, and those on other streams run ahead of their inputs."""
        self._style = Style.QUEUED
        with self._rounds.answers.forgiving(), suppress(WrongAnswer):
            for _ in range(2):  # a busy host can look like a stall once
                if not (played := self._play(1)).stalled:
                    self._queueing_s = played.queueing_s
                    return
        self._style = Style.BLOCKING

    def _choose_calls(self, call_us: float) -> int:
        """The trial burst also fills the player's heap, so that timed ones reuse its memory."""
        calls = min(self._empty_us, key=lambda calls: abs(math.log(calls * call_us / _BURST_US)))
        while calls > 1 and self._play(calls).stalled:
            calls //= 2
        return calls

    def _sample(self, calls: int, wanted: int) -> list[Played]:
        samples: list[Played] = []
        retries, deadline = _RETRIES, time.monotonic() + _BUDGET_S
        while len(samples) < _FEWEST or (len(samples) < wanted and time.monotonic() < deadline):
            played = self._play(calls)
            if played.stalled and retries:
                retries -= 1
            else:
                samples.append(played)
        return samples

    def _play(self, calls: int) -> Played:
        patience_s = _GRACE_S + 2 * calls * self._queueing_s if self._style is Style.QUEUED else None
        return self._rounds.play(calls, self._style, patience_s)

    def _per_call_us(self, played: Played, calls: int) -> float:
        # Blocking rounds are set against the queued empty round too: else claiming to block would earn the difference.
        return max((played.elapsed_us - self._empty_us[calls]) / calls, _RESOLUTION_US)
