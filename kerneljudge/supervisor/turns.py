"""Whose turn it is on a device.

A turn is one judgement's alone. Making contexts and loading libraries takes a third of it, so a group of waiting
judgements does that together, between turns, and then lies idle on the device until each one's turn comes.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from kerneljudge.contract import Phase
from kerneljudge.supervisor.lock import FileLock, named, wait
from kerneljudge.supervisor.stopwatch import Stopwatch


@dataclass(eq=False)
class _Waiter:
    began: float
    can_warm_up: bool
    is_invited: bool = False
    is_warm: bool = False

    def place(self) -> tuple[bool, bool, float]:
        """All of a group warm up before any of them has a turn, and all have had theirs before anyone else does."""
        return not self.is_invited, self.is_warm, self.began


_lines: dict[str, list[_Waiter]] = {}  # this process's, for each device


class DeviceLock:
    """One holder at a time, who can see whether anyone is waiting. Of one process's waiters, the oldest goes first."""

    def __init__(self, held: FileLock, wanted: FileLock, occupied: FileLock, line: list[_Waiter], seats: int) -> None:
        self._held, self._wanted, self._occupied = held, wanted, occupied
        self._line, self._seats = line, seats
        self.is_mine = False

    def take_if_idle(self) -> bool:
        self.is_mine = not self.is_wanted() and self._try_empty_device()
        return self.is_mine

    def take(self, stopwatch: Stopwatch, warm_up: Callable[[], None] | None = None) -> None:
        """`warm_up` may be called first, beside others'. Without one, nobody else is on the device during the turn."""
        if self.is_mine:
            return
        me = _Waiter(stopwatch.began, can_warm_up=warm_up is not None)
        self._line.append(me)
        try:
            self._await(lambda: me.is_invited or self._try_as_first(me), stopwatch)
            if warm_up and (me.is_invited or self._invite_group(me)):
                self._warm_up(me, warm_up, stopwatch)
                self._await_turn_in_group(me, stopwatch)
        finally:
            self._line.remove(me)
        self.is_mine = True

    def is_wanted(self) -> bool:
        return self._wanted.is_held_by_others()

    def release(self) -> None:
        self.is_mine = False
        self._occupied.release()
        self._held.release()

    def _is_first(self, me: _Waiter) -> bool:
        return self._in_order()[0] is me

    def _in_order(self) -> list[_Waiter]:
        return sorted(self._line, key=_Waiter.place)

    def _try_as_first(self, me: _Waiter) -> bool:
        if not (self._is_first(me) and self._try_empty_device()):
            return False
        if not (is_still_first := self._is_first(me)):  # an older one may have come since
            self._held.release()
        return is_still_first

    def _try_empty_device(self) -> bool:
        if not self._held.try_take():
            return False
        if is_occupied := self._occupied.is_held_by_others():
            self._held.release()
        return not is_occupied

    def _invite_group(self, me: _Waiter) -> bool:
        others = [each for each in self._in_order() if each.can_warm_up and each is not me]
        if len(group := [me, *others][: self._seats]) < 2:
            return False
        for each in group:
            each.is_invited = True
        return True

    def _warm_up(self, me: _Waiter, warm_up: Callable[[], None], stopwatch: Stopwatch) -> None:
        self._await(lambda: self._held.try_take(shared=True), stopwatch)
        self._occupied.insist_on_sharing()
        warm_up()
        me.is_warm = True
        self._held.release()

    def _await_turn_in_group(self, me: _Waiter, stopwatch: Stopwatch) -> None:
        try:
            self._await(lambda: self._is_first(me) and self._held.try_take(), stopwatch)
        except BaseException:
            self._held.insist_on_sharing()  # ending a context would disturb whoever is being timed
            raise

    def _await(self, is_reached: Callable[[], bool], stopwatch: Stopwatch) -> None:
        if not is_reached():
            self._wanted.take(stopwatch, shared=True)
            wait(is_reached, stopwatch, Phase.WAITING)
            self._wanted.release()


@contextmanager
def device_lock(identity: str, seats: int = 0) -> Iterator[DeviceLock]:
    """Not yet taken. `seats` is the size of the largest group."""
    with named(identity) as held, named(f"{identity}-wanted") as wanted, named(f"{identity}-occupied") as occupied:
        yield DeviceLock(held, wanted, occupied, _lines.setdefault(identity, []), seats)
