"""Keeps a judgement's time: by phase for the result, and by account for the limits."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum, auto

from kerneljudge.contract import Limits, Phase

TICK_S = 0.05
_PRECOMPILE_S = 10
_JUDGE_S = 600


class Account(Enum):
    BUILD = auto()
    RUN = auto()
    PRECOMPILE = auto()
    JUDGE = auto()  # the referee's work and the baseline
    FREE = auto()  # waiting for the device or a builder


class Cancelled(Exception):
    """The caller asked for the judgement to stop. All of its processes are gone."""


class OutOfTime(Exception):
    def __init__(self, account: Account, limit_s: float) -> None:
        self.account, self.limit_s = account, limit_s


class Stopwatch:
    def __init__(
        self, limits: Limits, on_phase: Callable[[Phase], None] | None, cancel: threading.Event | None
    ) -> None:
        self._on_phase, self.cancel = on_phase, cancel
        self._watchers: list[Callable[[], None]] = []
        self._limits_s = {
            Account.BUILD: limits.build_s,
            Account.RUN: limits.run_s,
            Account.PRECOMPILE: min(limits.run_s, _PRECOMPILE_S),
            Account.JUDGE: _JUDGE_S,
        }
        self._spent_s: defaultdict[Account, float] = defaultdict(float)
        self.began = time.monotonic()
        self.run_s = 0.0  # over all cases
        self._phases_s: defaultdict[Phase, float] = defaultdict(float)
        self._account, self.phase, self._since = Account.FREE, Phase.STARTING, time.monotonic()

    def enter(self, phase: Phase) -> None:
        self._settle()
        self.phase = phase
        if self._on_phase:
            self._on_phase(phase)

    def charge(self, account: Account) -> None:
        self._settle()
        self._account = account

    @contextmanager
    def during(self, phase: Phase, account: Account) -> Iterator[None]:
        """An interruption, after which the earlier phase and account go on."""
        outer_phase, outer_account = self.phase, self._account
        if phase is not outer_phase:
            self.enter(phase)
        self.charge(account)
        yield
        self.charge(outer_account)
        if phase is not outer_phase:
            self.enter(outer_phase)

    @contextmanager
    def watching(self, watcher: Callable[[], None]) -> Iterator[None]:
        """Within this, `check` calls `watcher`, which raises to end whatever is waiting."""
        self._watchers.append(watcher)
        try:
            yield
        finally:
            self._watchers.remove(watcher)

    def take_over(self, account: Account, other: "Stopwatch") -> None:
        self._spent_s[account] += other._spent_s.pop(account, 0)

    def start_again(self) -> None:
        self.charge(Account.FREE)
        self.enter(Phase.STARTING)
        self._spent_s.clear()
        self.run_s = 0

    def start_case(self) -> None:
        self.charge(Account.JUDGE)
        self._spent_s[Account.RUN] = self._spent_s[Account.JUDGE] = 0

    def check(self) -> None:
        """Raises `Cancelled` or `OutOfTime`. Whatever waits calls this at least every `TICK_S`."""
        if self.cancel and self.cancel.is_set():
            raise Cancelled
        for watcher in self._watchers:
            watcher()
        self._settle()
        limit_s = self._limits_s.get(self._account)
        if limit_s is not None and self._spent_s[self._account] > limit_s:
            raise OutOfTime(self._account, limit_s)

    @property
    def build_s(self) -> float:
        return self._spent_s[Account.BUILD]

    def phases_s(self) -> dict[Phase, float]:
        self._settle()
        return {phase: round(seconds, 3) for phase, seconds in self._phases_s.items()}

    def _settle(self) -> None:
        now = time.monotonic()
        self._spent_s[self._account] += now - self._since
        self.run_s += now - self._since if self._account is Account.RUN else 0
        self._phases_s[self.phase] += now - self._since
        self._since = now
