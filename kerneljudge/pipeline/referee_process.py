"""The supervisor's side of a referee: it sends a request, and serves the player until the referee rules."""

from collections.abc import Sequence

from pydantic import BaseModel

from kerneljudge.pipeline import verdicts
from kerneljudge.pipeline.player_process import PlayerProcess
from kerneljudge.protocol import Ruling, Turn
from kerneljudge.runtime import fallbacks
from kerneljudge.runtime.stopwatch import TICK_S, Budget, Stopwatch
from kerneljudge.sandbox import ChannelClosed, ProtocolError, Sandbox
from kerneljudge.sandbox.channel import wait_readable

_RELEASE_S = 5  # A referee has this long to notice that its player is gone, and to release its stream.
# At most this many of a player's messages are read in a row, so that a flood cannot drown out the referee.
_MOST_HEARD_AT_ONCE = 64


class PlayerLost(Exception):
    def __init__(self, account: str | None) -> None:
        self.account = account  # The referee's explanation, if the referee noticed first.


class RefereeProcess:
    """The referee during one attempt at a case. If the referee fails, what it printed is added to `log`."""

    def __init__(self, sandbox: Sandbox, stopwatch: Stopwatch, log: list[str]) -> None:
        self._sandbox = sandbox
        self._stopwatch = stopwatch
        self._log = log
        self._is_asked = False
        self._is_spent = False
        self._is_players_turn = False
        self._built_before_s = stopwatch.budgets.spent_s[Budget.BUILD]
        self._heard_at_s = 0.0  # The submission's run time at the last message from either process.

    @property
    def is_fit(self) -> bool:
        """Whether the referee could serve another submission."""
        return not (self._is_asked or self._is_spent)

    @property
    def silent_s(self) -> float:
        """How long the submission has run since the last sign of progress."""
        return self._stopwatch.budgets.spent_s[Budget.RUN] - self._heard_at_s

    @property
    def compiling_s(self) -> float:
        """How long the submission has spent compiling in this attempt."""
        return self._stopwatch.budgets.spent_s[Budget.BUILD] - self._built_before_s

    def ask(self, request: BaseModel | None, fds: Sequence[int], player: PlayerProcess | None) -> Ruling:
        """Sends a request and waits for the ruling. Raises `PlayerLost` or `Rejection`.

        With a `request` of None, it waits for the ruling on a request that was sent earlier.
        """
        self._is_asked = True
        try:
            if request is not None:
                self._sandbox.channel.send(request, fds)
            ruling = self._await_ruling(player)
        except (ChannelClosed, ProtocolError):
            outcome = self._sandbox.finish(grace_s=2)
            self._is_players_turn = False
            self._log.append(outcome.output)
            ending = f"signal {outcome.signal}" if outcome.signal else f"exit status {outcome.exit_code}"
            cause = f"it used too much {outcome.exceeded}" if outcome.exceeded else ending
            raise verdicts.judge_error(f"The referee ended without a ruling ({cause})") from None
        if ruling.fault:
            self._log.append(self._sandbox.finish(grace_s=2).output)
        if ruling.player_lost:
            raise PlayerLost(ruling.player_lost)
        return ruling

    def await_release(self) -> None:
        """Waits, after the player has ended, for the referee to release its stream.

        If the referee were killed while its stream waits for the player, the GPU's driver would wait too.
        """
        try:
            while self._is_asked and self._hear(_RELEASE_S if self._is_players_turn else 0):
                pass
        except (ChannelClosed, ProtocolError):
            fallbacks.note("referee_lost", "The referee ended with its player, so its problem is prepared again.")

    def _await_ruling(self, player: PlayerProcess | None) -> Ruling:
        watched = [each.channel.fileno() for each in (self._sandbox, player and player.sandbox) if each]
        while True:
            self._stopwatch.charge(self._account(player))
            if wait_readable(watched, TICK_S):
                self._heard_at_s = self._stopwatch.budgets.spent_s[Budget.RUN]
            self._stopwatch.check()
            # The player's messages are read first, so that all that it sent before a ruling is known by then.
            for _ in range(_MOST_HEARD_AT_ONCE):
                if not (player and player.attend()):
                    break
            if player and player.is_over:
                raise PlayerLost(None)
            if isinstance(message := self._hear(), Ruling):
                return message

    def _hear(self, timeout_s: float = 0) -> Turn | Ruling | None:
        message = self._sandbox.channel.poll(Turn, Ruling, timeout_s=timeout_s)
        if isinstance(message, Ruling):
            self._is_asked = self._is_players_turn = False
            self._is_spent |= message.is_last
            return message
        if isinstance(message, Turn):
            self._is_players_turn = message.of_player
            return message
        return None

    def _account(self, player: PlayerProcess | None) -> Budget:
        if not (player and player.has_loaded and self._is_players_turn):
            return Budget.JUDGE
        return Budget.BUILD if player.is_compiling else Budget.RUN
