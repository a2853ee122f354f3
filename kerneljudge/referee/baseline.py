"""Times the reference, by the same rule as a submission."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from kerneljudge.contract import Timing
from kerneljudge.protocol import Style
from kerneljudge.referee import clock
from kerneljudge.referee.answers import CheckCrashed
from kerneljudge.referee.calibration import EmptyRounds, calibrate
from kerneljudge.referee.rounds import Rounds, WrongAnswer
from kerneljudge.referee.samples import Lookout
from kerneljudge.sandbox import ChannelClosed, ProtocolError


class BaselineFailed(Exception):
    """Timing the reference failed.

    The submission is not to blame, and unlike an unsound problem, this may not recur.
    """


class Baseline:
    """The timing of the reference.

    In the submission's own player, the reference is timed once, before the submission is loaded and could slow it. With
    a player of its own, the reference's rounds alternate with each submission's, so that a host whose speed drifts
    moves both times alike. Each player is stopped while the other is timed.
    """

    empty: EmptyRounds
    _clock: clock.Clock
    _timing: Timing

    def __init__(self, rounds: Rounds, *, has_own_player: bool) -> None:
        self._rounds = rounds
        self._has_own_player = has_own_player
        self._owed_s = 0.0
        with self._failing_alone():
            rounds.begin(is_baseline=True)
            self._warm_up_us = rounds.play(1, Style.WARM_UP).elapsed_us
            rounds.draw_ahead()

    def measure(self, *, may_capture: bool) -> Timing:
        with self._failing_alone():
            self._set_up(Lookout(self._rounds.side), may_capture=may_capture)
            self._timing = self._clock.measure()
            self._rounds.catch_up()
        return self._timing

    def start_beside(self, lookout: Lookout) -> None:
        """Gets a baseline with its own player ready to be timed. Call it before a submission's timed rounds."""
        if self._has_own_player:
            with self._failing_alone():
                self._set_up(lookout, may_capture=False)
                self._clock.start(is_counted=False)

    def _set_up(self, lookout: Lookout, *, may_capture: bool) -> None:
        self._owed_s = 0
        self.empty = calibrate(self._rounds, lookout)
        self._clock = clock.Clock(
            self._rounds, lookout, self.empty, clock.FOR_BASELINE, self._warm_up_us, may_capture=may_capture
        )

    def keep_pace(self, is_burst: bool, round_s: float) -> None:
        """Times a round of the reference after one of the submission's.

        A slow reference skips some, to take no longer.
        """
        self._owed_s += round_s
        if self._has_own_player and self._owed_s > 0:
            began = time.monotonic()
            with self._failing_alone():
                self._clock.take(is_burst=is_burst)
            self._owed_s -= time.monotonic() - began

    def timing(self) -> Timing:
        with self._failing_alone():
            return self._clock.timing() if self._has_own_player else self._timing

    @contextmanager
    def _failing_alone(self) -> Iterator[None]:
        try:
            yield
        except (WrongAnswer, CheckCrashed) as error:
            raise BaselineFailed(f"The problem is unsound: the reference fails its own check, in {error}") from None
        except (ChannelClosed, ProtocolError):
            if not self._has_own_player:
                raise  # The supervisor watches that player, and can say why it ended.
            raise BaselineFailed("The process that times the reference ended before it was done") from None
