"""One case: a referee, and the players that it meets in turn."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pydantic import BaseModel

from kerneljudge.protocol import Entrant, Play, Ruling, Turn
from kerneljudge.sandbox import ChannelClosed, ProtocolError, Sandbox
from kerneljudge.sandbox.channel import wait_readable
from kerneljudge.supervisor import findings
from kerneljudge.supervisor.builds import Builds
from kerneljudge.supervisor.players import Player
from kerneljudge.supervisor.station import PLAYER, Station
from kerneljudge.supervisor.stopwatch import TICK_S, Account, Stopwatch

_RELEASE_S = 5  # for a referee to notice that its player is gone, and release its stream


class Match:
    def __init__(
        self, referee: Sandbox, station: Station, builds: Builds, stopwatch: Stopwatch, log: list[str]
    ) -> None:
        self._referee, self._station, self._builds, self._stopwatch = referee, station, builds, stopwatch
        self._log = log
        self._fds_for_referee: list[int] = []
        self._is_ruling_due = False

    @contextmanager
    def player(self, entrant: Entrant, memory_mib: int) -> Iterator[Player]:
        """A player that the referee meets with the next request. It has left the device when the block ends."""
        referees_end, players_end = socket.socketpair()
        with (
            referees_end,
            players_end,
            self._station.launch(PLAYER, with_device=True, memory_mib=memory_mib) as sandbox,
        ):
            heap = self._builds.heap()
            with suppress(ChannelClosed):  # `ask` will find out why
                sandbox.channel.send(Play(entrant=entrant, heap=heap and str(heap)), [players_end.fileno()])
            players_end.close()  # else the referee would not see the player die
            self._fds_for_referee = [referees_end.fileno(), sandbox.brake_fd]
            try:
                yield Player(sandbox, self._builds, memory_mib)
            finally:
                self._log.append(sandbox.finish().output)
                self._let_referee_settle()

    def ask(self, request: BaseModel, player: Player | None = None) -> Ruling:
        """Attends to the player until the referee rules. Raises `Rejection` if either of them fails."""
        try:
            self._referee.channel.send(request, self._fds_for_referee)
            self._fds_for_referee, self._is_ruling_due = [], True
            ruling = self._await_ruling(player)
        except (ChannelClosed, ProtocolError):
            outcome = self._referee.finish(grace_s=2)
            self._log.append(outcome.output)
            cause = f"it used too much {outcome.exceeded}" if outcome.exceeded else f"signal {outcome.signal}"
            raise findings.judge_error(f"The referee ended without a ruling ({cause})") from None
        if ruling.fault:
            self._log.append(self._referee.finish().output)
            raise findings.judge_error(ruling.fault)
        if player and ruling.player_lost:
            raise player.why_it_ended(ruling.player_lost)
        return ruling

    def _await_ruling(self, player: Player | None) -> Ruling:
        referee, players_turn = self._referee.channel, False
        while True:
            self._stopwatch.charge(_account(player, players_turn))
            wait_readable([end.fileno() for end in (referee, *([player.sandbox.channel] if player else []))], TICK_S)
            self._stopwatch.check()
            # What the player said before a ruling is heard before it, but a flood must not drown the referee out.
            for _ in range(64):
                if not (player and player.attend()):
                    break
            if player and player.is_over:
                raise player.why_it_ended(None)
            message = referee.poll(Turn, Ruling)
            if isinstance(message, Ruling):
                self._is_ruling_due = False
                return message
            if isinstance(message, Turn):
                players_turn = message.of_player

    def _let_referee_settle(self) -> None:
        """Killing a process whose stream is still waiting leaves the driver to time it out."""
        with suppress(ChannelClosed, ProtocolError):
            while self._is_ruling_due:
                self._is_ruling_due = isinstance(self._referee.channel.poll(Turn, Ruling, timeout_s=_RELEASE_S), Turn)


def _account(player: Player | None, players_turn: bool) -> Account:
    if player is None or not player.has_loaded or not players_turn:
        return Account.JUDGE
    return Account.BUILD if player.is_compiling else Account.RUN
