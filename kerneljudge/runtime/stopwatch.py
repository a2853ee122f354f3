"""Keeps a judgement's time: by budget, to enforce its limits, and by phase, to report in its result."""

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


class Budget(Enum):
    BUILD = auto()
    RUN = auto()
    PRECOMPILE = auto()
    JUDGE = auto()  # It covers the referee's own work and the baseline.
    FREE = auto()  # It covers waiting, as for the device, and has no limit.


class Cancelled(Exception):
    """The caller asked for the judgement to stop. All of the submission's processes are gone."""


class OutOfTime(Exception):
    def __init__(self, account: Budget, limit_s: float) -> None:
        self.account = account
        self.limit_s = limit_s


class Budgets:
    """The seconds spent on each budget, and each budget's limit."""

    def __init__(self, limits: Limits) -> None:
        self._limits_s = {
            Budget.BUILD: limits.build_s,
            Budget.RUN: limits.run_s,
            Budget.PRECOMPILE: min(limits.run_s, _PRECOMPILE_S),
            Budget.JUDGE: _JUDGE_S,
        }
        self.spent_s: defaultdict[Budget, float] = defaultdict(float)
        self.run_s = 0.0  # The total over all cases. `spent_s` starts again with each case.

    def limit(self, account: Budget, to: Budget) -> None:
        """Gives one budget the limit of another."""
        self._limits_s[account] = self._limits_s[to]

    def spend(self, account: Budget, seconds: float) -> None:
        self.spent_s[account] += seconds
        if account is Budget.RUN:
            self.run_s += seconds

    def start_case(self) -> None:
        self.spent_s[Budget.RUN] = self.spent_s[Budget.JUDGE] = 0

    def check(self, account: Budget) -> None:
        limit_s = self._limits_s.get(account)
        if limit_s is not None and self.spent_s[account] > limit_s:
            raise OutOfTime(account, limit_s)


class Stopwatch:
    """Charges the time that passes to one budget and one phase. Only one thread may use it."""

    def __init__(
        self,
        limits: Limits,
        on_phase: Callable[[Phase], None] | None = None,
        cancel: threading.Event | None = None,
        on_stock_build: Callable[[str], None] | None = None,
    ) -> None:
        self.budgets = Budgets(limits)
        self.cancel = cancel
        self.on_stock_build = on_stock_build
        self.phase = Phase.STARTING
        self._on_phase = on_phase
        self._watchers: list[Callable[[], None]] = []
        self._phases_s: defaultdict[Phase, float] = defaultdict(float)
        self._account = Budget.FREE
        self._since = time.monotonic()
        self._stopped_s: Callable[[], float] | None = None
        self._stopped_before_s = 0.0

    def enter(self, phase: Phase) -> None:
        self._settle()
        self.phase = phase
        if self._on_phase:
            self._on_phase(phase)

    def charge(self, account: Budget) -> None:
        self._settle()
        self._account = account

    @contextmanager
    def during(self, phase: Phase, account: Budget) -> Iterator[None]:
        """Switches to another phase and budget for the block, and then back. An exception leaves them switched."""
        outer_phase, outer_account = self.phase, self._account
        if phase is not outer_phase:
            self.enter(phase)
        self.charge(account)
        yield
        self.charge(outer_account)
        if phase is not outer_phase:
            self.enter(outer_phase)

    @contextmanager
    def leaving_out(self, stopped_s: Callable[[], float] | None) -> Iterator[None]:
        """Counts the time for which this judgement's processes are stopped as waiting, and charges it to no budget.

        `stopped_s` returns a running total of that time.
        """
        outer = self._stopped_s
        self._follow(stopped_s)
        try:
            yield
        finally:
            self._follow(outer)

    @contextmanager
    def watching(self, watcher: Callable[[], None]) -> Iterator[None]:
        """Makes `check` call `watcher` during the block. The watcher raises to end whatever is waiting."""
        self._watchers.append(watcher)
        try:
            yield
        finally:
            self._watchers.remove(watcher)

    def take_over(self, account: Budget, other: "Stopwatch") -> None:
        self.budgets.spend(account, other.budgets.spent_s.pop(account, 0))

    def start_case(self) -> None:
        self.charge(Budget.JUDGE)
        self.budgets.start_case()

    def check(self) -> None:
        """Raises `Cancelled` or `OutOfTime`. Whatever waits calls this at least every `TICK_S`."""
        if self.cancel and self.cancel.is_set():
            raise Cancelled
        self._settle()
        self.budgets.check(self._account)
        for watcher in self._watchers:
            watcher()

    def phases_s(self) -> dict[Phase, float]:
        self._settle()
        return {phase: round(seconds, 3) for phase, seconds in self._phases_s.items()}

    def _follow(self, stopped_s: Callable[[], float] | None) -> None:
        self._settle()
        self._stopped_s = stopped_s
        self._stopped_before_s = stopped_s() if stopped_s else 0

    def _settle(self) -> None:
        stopped_s = self._stopped_s() - self._stopped_before_s if self._stopped_s else 0
        self._stopped_before_s += stopped_s
        now = time.monotonic()
        own_s = max(now - self._since - stopped_s, 0)
        self._since = now
        self.budgets.spend(self._account, own_s)
        self._phases_s[self.phase] += own_s
        if stopped_s:
            self._phases_s[Phase.WAITING] += stopped_s
