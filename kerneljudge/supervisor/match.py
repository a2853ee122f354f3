"""One case: a referee and a player."""

import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from pydantic import BaseModel

from kerneljudge.contract import Frozen, Verdict
from kerneljudge.protocol import LookAtDevice, Play, Prepare, Ruling, TimeBaseline, Turn, Warmed, WarmUp
from kerneljudge.sandbox import ChannelClosed, ProtocolError, Sandbox
from kerneljudge.sandbox.channel import wait_readable
from kerneljudge.supervisor import findings
from kerneljudge.supervisor.builds import Builds
from kerneljudge.supervisor.findings import Rejection
from kerneljudge.supervisor.pairs import Pair
from kerneljudge.supervisor.players import PlayerProcess
from kerneljudge.supervisor.stopwatch import TICK_S, Account, Stopwatch

_RELEASE_S = 5  # for a referee to notice that its player is gone, and release its stream


class FamilyDropped(Exception):
    """The reference failed with one family of varied inputs, and the case must start again without it."""

    def __init__(self, family: str) -> None:
        super().__init__(family)
        self.family = family


class NotCapturable(Exception):
    """Something failed while calls were being captured, and the case must start again with those calls on a stream."""


@contextmanager
def open_match(pair: Pair, builds: Builds, stopwatch: Stopwatch, log: list[str]) -> Iterator["Match"]:
    """Both processes have left the device afterwards."""
    with closing(pair):
        player = PlayerProcess(pair.player, lambda request: builds.library(request, stopwatch), pair.memory_mib)
        match = Match(pair.referee, player, stopwatch, log)
        try:
            yield match
        finally:
            match.end()


class Match:
    def __init__(self, referee: Sandbox, player: PlayerProcess, stopwatch: Stopwatch, log: list[str]) -> None:
        self.player = player
        self._referee, self._stopwatch, self._log = referee, stopwatch, log
        self._is_playing = self._is_players_turn = False

    def warm_up(self, order: WarmUp) -> None:
        """Both are idle afterwards. One that is gone is found out, and its reason worded, when they prepare."""
        channels = (self._referee.channel, self.player.sandbox.channel)
        for channel in channels:
            with suppress(ChannelClosed):
                channel.send(order)
        for channel in channels:
            with suppress(ChannelClosed, ProtocolError):
                while channel.poll(Warmed, timeout_s=TICK_S) is None:
                    self._stopwatch.check()

    def prepare(self, play: Play, *, is_timed: bool) -> None:
        self._introduce(Prepare(task=play.task, is_timed=is_timed), self.player.sandbox, play)
        self.ask(None)

    def start_baseline(self, own_player: Sandbox | None, play: Play, *, may_capture: bool) -> None:
        """Without a player of its own, the reference is timed now, in the submission's."""
        if own_player is None:
            self.ask(TimeBaseline(has_own_player=False, may_capture=may_capture))
        else:
            self._introduce(TimeBaseline(has_own_player=True, may_capture=may_capture), own_player, play)
            self.ask(None)

    def _introduce(self, request: BaseModel, player: Sandbox, play: Play) -> None:
        referees_end, players_end = socket.socketpair()
        with referees_end, players_end, suppress(ChannelClosed):
            self._referee.channel.send(request, [referees_end.fileno(), player.brake_fd])
            player.channel.send(play, [players_end.fileno()])

    def ask(self, request: BaseModel | None) -> Ruling:
        """Attends to the player until the referee rules. Raises `Rejection` if either of them fails."""
        try:
            if request is not None:
                self._is_playing = True
                self._referee.channel.send(request)
            ruling = self._await_ruling(is_prepared=request is not None)
        except (ChannelClosed, ProtocolError):
            outcome = self._referee.finish(grace_s=2)
            self._log.append(outcome.output)
            cause = f"it used too much {outcome.exceeded}" if outcome.exceeded else f"signal {outcome.signal}"
            raise findings.judge_error(f"The referee ended without a ruling ({cause})") from None
        if ruling.broken_by:
            raise FamilyDropped(ruling.broken_by)
        if ruling.has_failed_capture:
            raise NotCapturable
        if ruling.flaw:
            raise findings.unsound(ruling.flaw)
        if ruling.fault:
            self._log.append(self._referee.finish().output)
            raise findings.judge_error(ruling.fault)
        if ruling.is_crowded_out:
            raise Rejection(
                Verdict.MEMORY_LIMIT, "The submission left too little memory for its outputs to be checked."
            )
        if ruling.player_lost:
            raise self.player.why_it_ended(ruling.player_lost)
        return ruling

    def is_disturbed_without_player(self) -> bool:
        """Ends the player. A submission that keeps the device busy itself must not earn a free judgement by it."""
        self.player.sandbox.finish()
        try:
            self._referee.channel.send(LookAtDevice())
            while (ruling := self._referee.channel.poll(Ruling, timeout_s=TICK_S)) is None:
                self._stopwatch.check()
        except (ChannelClosed, ProtocolError):
            raise findings.judge_error("The referee ended without a ruling") from None
        return ruling.is_still_disturbed

    def end(self) -> None:
        self.player.sandbox.kill()
        if self._is_playing:
            # Killing a referee whose stream is still waiting would leave the driver to time it out.
            self.player.sandbox.finish()
            with suppress(ChannelClosed, ProtocolError):
                while self._hear_referee(_RELEASE_S if self._is_players_turn else 0):
                    pass
        self._referee.kill()
        self._log.append(self.player.sandbox.finish().output)

    def _await_ruling(self, *, is_prepared: bool) -> Ruling:
        """Until the referee is prepared the player is not heard, as the referee words a broken problem better."""
        referee, player = self._referee.channel, self.player
        watched = [referee.fileno(), player.sandbox.channel.fileno()] if is_prepared else [referee.fileno()]
        while True:
            self._stopwatch.charge(self._account())
            wait_readable(watched, TICK_S)
            self._stopwatch.check()
            # What the player said before a ruling is heard before it, but a flood must not drown the referee out.
            for _ in range(64 if is_prepared else 0):
                if not player.attend():
                    break
            if player.is_over:
                raise player.why_it_ended(None)
            if isinstance(message := self._hear_referee(), Ruling):
                return message

    def _hear_referee(self, timeout_s: float = 0) -> Frozen | None:
        message = self._referee.channel.poll(Turn, Ruling, timeout_s=timeout_s)
        if message is not None:
            self._is_playing = isinstance(message, Turn)
            self._is_players_turn = isinstance(message, Turn) and message.of_player
        return message

    def _account(self) -> Account:
        if not (self.player.has_loaded and self._is_players_turn):
            return Account.JUDGE
        return Account.BUILD if self.player.is_compiling else Account.RUN
