"""Turns rounds into a time for one call. The reference and the submission are timed by this same rule.

Bursts of about 5 ms are precise, but their calls can be fused into one. Single calls cannot be fused, but a few
microseconds of them can be hidden. So the time is the larger of the bursts' median and the singles' lower quartile
less `SINGLE_ALLOWANCE_US`.
"""

import math
import secrets
import statistics
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from kerneljudge.contract import Timing
from kerneljudge.contract.result import SINGLE_ALLOWANCE_US
from kerneljudge.devices.interface import RefereeSide
from kerneljudge.devices.layout import Layout, aligned
from kerneljudge.protocol import Style
from kerneljudge.referee.calibration import EmptyRounds
from kerneljudge.referee.families import Variation
from kerneljudge.referee.models import Models
from kerneljudge.referee.rounds import Played, Rounds, WrongAnswer
from kerneljudge.referee.samples import FEWEST, Lookout, Samples

_BURST_US = 5000
# A burst has at most this many calls, since drawing and checking each takes far longer than a short kernel does.
_MAX_CALLS = 32
_FEWEST_BURSTS, _FEWEST_SINGLES = 5, 15  # Fewer rounds are taken if the sampling budget runs out.
# Single calls are not measured more finely than this, since the switch between contexts varies by more from one
# judgement to the next.
_FINEST_US = 0.2
_FINEST_BURST_US = 0.02
# Judgements of one kernel differ by about this share, beyond the error within each. A launch on a stream costs more in
# some contexts than in others, and the host's own speed counts on a CPU and in blocking mode.
_DRIFT = {Style.CAPTURED: 0.004, Style.QUEUED: 0.03, Style.BLOCKING: 0.05}
_DISTURBED_DRIFT = 0.25
_EMPTY_ERROR_US = 1  # This is the error of the empty round's time, which a burst spreads over its calls.
_RETRIES = 3
_GRACE_S = {Style.QUEUED: 0.05, Style.CAPTURED: 0.5}
_RESOLUTION_US = 0.1
# A slower call gets only one variation in each stretch, since every call counts against its time limit.
_SLOW_CALL_US = 1e6


class CaptureFailed(Exception):
    """The calls were right on a stream and wrong as a graph.

    The model may be corrupted, so its player must be replaced.
    """


@dataclass(frozen=True)
class Effort:
    """How long to measure: until the standard error is `precision` of the time, or the sampling budget is spent."""

    precision: float
    fewest_bursts: int
    # A call longer than this needs no more single calls than bursts, since their microsecond of noise hardly matters.
    long_call_us: float


FOR_SUBMISSION = Effort(precision=0.0025, fewest_bursts=_FEWEST_BURSTS, long_call_us=400)
FOR_BASELINE = Effort(precision=0.005, fewest_bursts=FEWEST, long_call_us=120)


def plan_layout(models: Models, kind: type[RefereeSide], *, is_alone: bool) -> Layout:
    """Lays out the arena for the longest burst that fits. A call's inputs are held twice, and its outputs 3.5 times."""
    inputs, outputs = models.inputs, models.outputs
    call_bytes, free_bytes = inputs.nbytes + outputs.nbytes, kind.free_bytes(is_alone=is_alone)
    fitting = min(kind.max_burst_bytes, free_bytes // 7) // call_bytes
    max_calls = 1 << int(math.log2(min(max(fitting, 1), _MAX_CALLS)))
    # PyTorch rounds allocations up, and a call's intermediate results come from the heap too.
    heap_bytes = max_calls * outputs.nbytes * 3 // 2 + min(8 * call_bytes + (256 << 20), free_bytes // 8)
    return Layout(
        inputs=inputs, outputs=outputs, changed=models.changed, max_calls=max_calls, heap_bytes=aligned(heap_bytes)
    )


def fastest_us(side: RefereeSide, timing: Timing) -> float:
    """Returns the least time in which one call of a burst could read each input and write each output once.

    An input that the reference changes is left out, since it may be only written, or only in part.
    """
    layout = side.layout
    read = set(range(len(layout.inputs.buffers))) - set(layout.changed_buffers)
    call_bytes = sum(map(layout.inputs.data_bytes, read)) + sum(layout.outputs.buffers)
    return side.fastest_us(timing.calls_per_burst * call_bytes) / timing.calls_per_burst


def _lower_quartile(samples: Sequence[float]) -> float:
    return statistics.quantiles(samples, method="inclusive")[0]


def _standard_error(samples: Sequence[float]) -> float:
    """Estimates the standard error of a median or a quartile, in a way that outliers do not move.

    The estimate is within a tenth if the samples are close to normal.
    """
    lower, _, upper = statistics.quantiles(samples, method="inclusive")
    return (upper - lower) / math.sqrt(len(samples))


class _VariedRounds:
    """Plans where the untimed rounds with varied inputs go among the timed rounds of one length.

    Timed rounds come in stretches, each three times as long as the last, and every variation is played at a random
    place in each stretch. So there is no round after which a shortcut is safe, and the cost stays small.
    """

    def __init__(self, variations: Sequence[Variation], calls: int, most: int) -> None:
        self._variations, self._calls, self._most = variations, calls, most
        self._stretch = _FEWEST_BURSTS
        self._planned: list[Sequence[Variation] | None] = []  # None stands for a timed round

    def before_next(self) -> list[Sequence[Variation]]:
        due: list[Sequence[Variation]] = []
        while True:
            if not self._planned:
                self._plan()
            if (variations := self._planned.pop()) is None:
                return due
            due.append(variations)

    def remaining(self) -> list[Sequence[Variation]]:
        return [variations for variations in self._planned if variations is not None]

    def _plan(self) -> None:
        chance = secrets.SystemRandom()
        chosen = chance.sample(self._variations, min(len(self._variations), self._most))
        self._planned = [chosen[first : first + self._calls] for first in range(0, len(chosen), self._calls)]
        self._planned += [None] * self._stretch
        chance.shuffle(self._planned)
        self._stretch *= 3


class Clock:
    """Times one player. `warm_up_us`, the length of its last warm-up round, bounds how long queueing a call may take.

    The times count only once `Rounds.catch_up` has found every call right.
    """

    def __init__(
        self,
        rounds: Rounds,
        lookout: Lookout,
        empty: EmptyRounds,
        effort: Effort,
        warm_up_us: float,
        variations: Sequence[Variation] = (),
        *,
        may_capture: bool = True,
    ) -> None:
        self._rounds, self._lookout, self._empty, self._effort = rounds, lookout, empty, effort
        self._may_capture = may_capture
        # Until the style is chosen, each round is judged at once, since its outputs decide what comes next.
        self._has_style = False
        self._retries, self._copied_bytes = _RETRIES, 0
        self._style = Style.BLOCKING
        self._queueing_s = warm_up_us / 1e6  # The time that the player needs to queue one call.
        self._calls = 1  # The number of calls in a burst.
        self._bursts, self._singles = Samples(), Samples()
        most = 1 if warm_up_us > _SLOW_CALL_US else len(variations)
        self._varied = {calls: _VariedRounds(variations, calls, most) for calls in empty.bursts_us}

    def measure(self, between: Callable[[bool, float], None] = lambda *_: None) -> Timing:
        """Takes rounds until the time is precise enough, and returns it.

        `between` is called after each timed round, with whether it was a burst and how many seconds it took.
        """
        effort = self._effort
        self.start()
        self._sample(self._bursts, effort.fewest_bursts, self._is_precise, between)
        burst_us = statistics.median(self._bursts.counted_us)

        def is_settled(samples_us: Sequence[float]) -> bool:
            error_us = _standard_error(samples_us)
            cannot_count = _lower_quartile(samples_us) + 2 * error_us - SINGLE_ALLOWANCE_US < burst_us
            return cannot_count or self._is_precise(
                samples_us, _FINEST_US * effort.precision / FOR_SUBMISSION.precision
            )

        if self._calls > 1:
            fewest = effort.fewest_bursts if burst_us > effort.long_call_us else _FEWEST_SINGLES
            self._sample(self._singles, fewest, is_settled, between)
        for length, varied in self._varied.items():
            for variations in varied.remaining():
                self._play(length, variations)
        return self.timing()

    def start(self, *, is_counted: bool = True) -> None:
        """Chooses the style and the length of a burst, after a first call that is slow because it uses the player's
        heap.
        """
        if self._rounds.side.can_queue:
            self._choose_style()
        else:
            self._play(1)
        self._has_style = True
        self._lookout.begin(needs_host=self._style is Style.BLOCKING)
        first = Samples()
        while len(first) < FEWEST:
            self._take(1, first)
        self._calls = self._choose_calls(min(first.counted_us))
        if is_counted:
            self._singles = first
        if self._calls == 1:
            self._bursts = self._singles

    def take(self, *, is_burst: bool) -> None:
        """Takes one more timed round."""
        self._take(self._calls if is_burst else 1, self._bursts if is_burst else self._singles)

    def timing(self) -> Timing:
        """Returns the timing from the rounds so far, taking more first if there are too few."""
        side, bursts, singles = self._rounds.side, self._bursts, self._singles
        while len(bursts) < FEWEST or len(singles) < FEWEST:
            self.take(is_burst=len(bursts) < FEWEST)
        self._lookout.confirm()
        bursts_us, singles_us = bursts.counted_us, singles.counted_us
        burst_us, single_us = statistics.median(bursts_us), _lower_quartile(singles_us)
        copied_bytes = min(self._copied_bytes, side.layout.outputs.nbytes)
        disturbance = self._empty.disturbance or bursts.disturbance or singles.disturbance
        drift = _DISTURBED_DRIFT if disturbance else _DRIFT[self._style]
        return Timing(
            burst_us=burst_us,
            single_us=single_us,
            calls_per_burst=self._calls,
            bursts=len(bursts_us),
            singles=len(singles_us),
            blocking=side.can_queue and self._style is Style.BLOCKING,
            captured=self._style is Style.CAPTURED,
            disturbance=disturbance,
            clocks=self._lookout.clocks(),
            copy_us=side.copy_us(copied_bytes) if copied_bytes else 0,
            error_us=_standard_error(singles_us if single_us - SINGLE_ALLOWANCE_US > burst_us else bursts_us),
            drift=drift + _EMPTY_ERROR_US / self._calls / max(burst_us, single_us),
            spread_us=(min(bursts_us), *statistics.quantiles(bursts_us, method="inclusive"), max(bursts_us)),
        )

    def _choose_style(self) -> None:
        """Chooses between blocking, queued and captured calls.

        Only calls that can be queued are captured. Others would fail under capture, and many programs exit on such a
        failure.
        """
        if not self._can_be_queued():
            self._style = Style.BLOCKING
        elif self._may_capture:
            try:
                self._rounds.play(1, Style.CAPTURE_WARM_UP)
                self._style = Style.CAPTURED
                self._queueing_s = self._play(1).queueing_s
            except WrongAnswer as error:
                raise CaptureFailed from error

    def _can_be_queued(self) -> bool:
        """Tries a queued call.

        One that synchronises stalls at the gate, and one on another stream runs before its inputs.
        """
        self._style = Style.QUEUED
        with self._rounds.answers.forgiving(), suppress(WrongAnswer):
            for _ in range(2):  # It is tried twice, since a busy host can look like a stall once.
                if not (played := self._play(1)).stalled:
                    self._queueing_s = played.queueing_s
                    return True
        return False

    def _choose_calls(self, call_us: float) -> int:
        """Returns the number of calls in a burst.

        The trial burst also fills the player's heap, for timed ones to reuse.
        """
        calls = min(self._empty.bursts_us, key=lambda calls: abs(math.log(calls * call_us / _BURST_US)))
        while calls > 1 and self._play(calls).stalled:
            calls //= 2
        return calls

    def _sample(
        self,
        samples: Samples,
        fewest: int,
        is_precise: Callable[[Sequence[float]], bool],
        between: Callable[[bool, float], None],
    ) -> None:
        """Takes bursts or single calls until there are enough. Only these rounds count against the sampling budget."""
        is_burst, lookout, spent_s = samples is self._bursts, self._lookout, 0.0

        def take() -> float:
            round_s = self._take(self._calls if is_burst else 1, samples)
            between(is_burst, round_s)
            return round_s

        def is_enough() -> bool:
            if len(samples) < FEWEST:
                return False
            is_spent = spent_s > self._rounds.side.sampling_budget_s
            return is_spent or (len(samples.counted_us) >= fewest and is_precise(samples.counted_us))

        while not is_enough():
            while not is_enough():
                spent_s += take()
            lookout.repeat_while_disturbed([samples], take)

    def _take(self, calls: int, samples: Samples) -> float:
        """Plays a timed round and adds its time per call, unless it stalled and is to be retried.

        Returns its seconds.
        """
        for variations in self._varied[calls].before_next():
            self._play(calls, variations)
        began = time.monotonic()
        played = self._play(calls)
        if played.stalled and self._retries:
            self._retries -= 1
        else:
            self._copied_bytes = max(self._copied_bytes, played.copied_bytes // calls)
            call_us = (played.elapsed_us - self._empty.length_us(calls, self._style)) / calls
            self._lookout.add(samples, max(call_us, _RESOLUTION_US))
        return time.monotonic() - began

    def _is_precise(self, samples_us: Sequence[float], finest_us: float = _FINEST_BURST_US) -> bool:
        return _standard_error(samples_us) <= max(self._effort.precision * statistics.median(samples_us), finest_us)

    def _play(self, calls: int, variations: Sequence[Variation] = ()) -> Played:
        grace_s = _GRACE_S.get(self._style)
        patience_s = None if grace_s is None else grace_s + 2 * calls * self._queueing_s
        return self._rounds.play(calls, self._style, patience_s, variations=variations, may_wait=self._has_style)
