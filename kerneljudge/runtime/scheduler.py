"""One scheduler for each device. It decides who is on the device, and stops all the others while one is timed.

    with scheduler.visit(Request(owner="ada"), stopwatch) as visit:   # on the device, beside the owner's others
        visit.adopt(sandbox)
        with visit.exclusive():                                       # every other sandbox is stopped
            ...
        with visit.shared():                                          # nobody is timed meanwhile
            sandbox.finish()

A process has contexts on the device only while it holds the device's lock file. It gives that up, with its prepared
problems, when another process asks.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Generic, Protocol, TypeVar

from kerneljudge.contract import Phase
from kerneljudge.runtime.locks import DeviceLock
from kerneljudge.runtime.policy import Idle, Request, Room, admit_next
from kerneljudge.runtime.stopwatch import TICK_S, Budget, Stopwatch
from kerneljudge.sandbox import Sandbox, set_paused

_RENEWAL_S = 600  # After this long a problem is prepared again, with other weights and a new baseline.
# Idle problems that hold this share of the GPU's memory are closed after this long, since the caller may need it.
_LARGE_SHARE, _LARGE_IDLE_S = 0.3, 5
_CROWDED_SHARE = 0.1  # With less than this share of the memory free, a neighbour may be why an allocation failed.

logger = logging.getLogger(__name__)


class Resident(Protocol):
    """A set of sandboxes that stays on a device between visits."""

    claim: Idle
    made: float

    @property
    def sandboxes(self) -> list[Sandbox]: ...

    def close(self) -> None: ...


R = TypeVar("R", bound=Resident)


@dataclass
class _Parked(Generic[R]):
    resident: R
    since: float


class Visit(Generic[R]):
    """One stay on the device. Whatever `resident` holds at its end is kept for later visits."""

    def __init__(self, scheduler: "Scheduler[R]", request: Request, stopwatch: Stopwatch) -> None:
        self.request = request
        self.resident: R | None = None
        self.had_neighbours = False
        # Whether neighbours, or idle prepared problems, held device memory during the visit.
        self.shared_memory = False
        self.was_crowded = False  # Whether the device's memory ran low while they did.
        self.sandboxes: list[Sandbox] = []
        self.evicted: list[R] = []
        self._scheduler = scheduler
        self._stopwatch = stopwatch
        self._is_exclusive = False

    def adopt(self, sandbox: Sandbox) -> None:
        """Makes a sandbox part of this visit, so that it is stopped whenever another visit is timed."""
        self._scheduler.adopt(self, sandbox)

    def note_prepared(self, memory_bytes: int) -> None:
        self._scheduler.note_prepared(self, memory_bytes)

    @property
    def is_in_the_way(self) -> bool:
        """Whether another owner, or another process, is waiting for the device."""
        return self._scheduler.is_wanted_by_others(self.request.owner)

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        with self._scheduler.exclusive(self, self._stopwatch):
            self._is_exclusive = True
            try:
                yield
            finally:
                self._is_exclusive = False

    @contextmanager
    def shared(self) -> Iterator[None]:
        """Keeps all timings from starting, for work that cannot be stopped halfway, such as ending a device context.

        The wait to enter cannot be cancelled.
        """
        with nullcontext() if self._is_exclusive else self._scheduler.shared():
            yield


class Scheduler(Generic[R]):
    """The scheduler of one device. `free_bytes` returns None if the device has no memory of its own."""

    def __init__(self, identity: str, room: Room, free_bytes: Callable[[], int | None] = lambda: None) -> None:
        self.room = room
        self._free_bytes = free_bytes
        self._lock = DeviceLock(identity)
        self._changed = threading.Condition()  # This condition's lock guards all the fields below.
        self._waiting: list[Visit[R]] = []
        self._present: list[Visit[R]] = []
        self._parked: list[_Parked[R]] = []
        self._bystanders: list[Sandbox] = []
        self._last_turns: dict[str, float] = {}
        # The first visit in this list has the device while `_timed_since` is set.
        self._to_be_timed: list[Visit[R]] = []
        self._timed_since: float | None = None
        self._timed_s = 0.0
        self._sharers = 0
        self._is_sweeping = False

    @property
    def is_idle(self) -> bool:
        with self._changed:
            return not (self._waiting or self._present)

    def timed_s(self) -> float:
        """Returns the total time for which the device has been held exclusively."""
        with self._changed:
            return self._timed_s + (0 if self._timed_since is None else time.monotonic() - self._timed_since)

    def is_wanted_by_others(self, owner: str) -> bool:
        with self._changed:
            return any(each.request.owner != owner for each in self._waiting) or self._lock.is_wanted()

    @contextmanager
    def visit(self, request: Request, stopwatch: Stopwatch) -> Iterator[Visit[R]]:
        """Waits for the request's turn on the device.

        Before it leaves, the caller must end each sandbox that is not part of `visit.resident`, within
        `visit.shared()`.
        """
        visit = Visit(self, replace(request, since=time.monotonic()), stopwatch)

        def is_admitted() -> bool:
            if self._waiting and self._waiting[0] is visit:  # Only the first waiter polls, on behalf of all.
                self._admit()
            return visit in self._present

        try:
            with self._changed:
                self._waiting.append(visit)
                self._admit()
            self._wait(is_admitted, stopwatch)
            self._close_evicted(visit)
            with stopwatch.leaving_out(self.timed_s):
                yield visit
        finally:
            self._close_evicted(visit)
            self._leave(visit)

    def adopt(self, visit: Visit[R], sandbox: Sandbox) -> None:
        with self._changed:
            visit.sandboxes.append(sandbox)
            set_paused([sandbox], self._timed_since is not None and self._to_be_timed[0] is not visit)

    @contextmanager
    def stopping_while_timing(self, sandbox: Sandbox) -> Iterator[None]:
        """Stops a compiler's sandbox during later timings on a CPU.

        A timing in progress may be waiting for it, so not then.
        """
        with self._changed:
            self._bystanders.append(sandbox)
        try:
            yield
        finally:
            with self._changed:
                self._bystanders.remove(sandbox)

    def note_prepared(self, visit: Visit[R], memory_bytes: int) -> None:
        with self._changed:
            visit.request = replace(visit.request, memory_bytes=memory_bytes, is_preparing=False)
            self._changed.notify_all()

    @contextmanager
    def exclusive(self, visit: Visit[R], stopwatch: Stopwatch) -> Iterator[None]:
        def take() -> bool:
            if self._to_be_timed[0] is not visit or self._sharers:
                return False
            set_paused([each for each in self._all_sandboxes() if each not in visit.sandboxes], True)
            set_paused(visit.sandboxes, False)
            self._timed_since = time.monotonic()
            return True

        with self._changed:
            self._to_be_timed.append(visit)
        try:
            self._wait(take, stopwatch)
            with stopwatch.leaving_out(None):
                yield
        finally:
            with self._changed:
                if self._to_be_timed[0] is visit:
                    self._timed_s = self.timed_s()
                    self._timed_since = None
                self._to_be_timed.remove(visit)
                if not self._to_be_timed:
                    set_paused(self._all_sandboxes(), False)
                self._changed.notify_all()

    @contextmanager
    def shared(self) -> Iterator[None]:
        """Waits until nobody is waiting to be timed.

        Visits that have been timed therefore end their contexts together.
        """
        with self._changed:
            self._changed.wait_for(lambda: not self._to_be_timed)
            self._sharers += 1
        try:
            yield
        finally:
            with self._changed:
                self._sharers -= 1
                self._changed.notify_all()

    def close_idle(self) -> None:
        """Ends the prepared problems, unless the device is in use."""
        self._sweep(lambda _: True)

    def _all_sandboxes(self) -> list[Sandbox]:
        return [*self._bystanders, *(sandbox for each in self._present for sandbox in each.sandboxes)]

    def _wait(self, is_reached: Callable[[], bool], stopwatch: Stopwatch) -> None:
        with self._changed:
            if is_reached():
                return
        with stopwatch.during(Phase.WAITING, Budget.FREE):
            while True:
                stopwatch.check()
                with self._changed:
                    if is_reached():
                        return
                    self._changed.wait(TICK_S)

    def _admit(self) -> None:
        """Admits every request that may come now. None may during a timing, since admitting can end other contexts."""
        if not self._waiting or self._to_be_timed or self._is_sweeping:
            return
        if not self._lock.is_mine:
            if not self._lock.try_take():
                return
            try:
                threading.Thread(target=self._watch, daemon=True).start()
            except RuntimeError:
                self._lock.release()  # Only the watcher would have given the device up.
                raise
        elif self._lock.is_wanted():
            return
        now = time.monotonic()
        # This is a copy, so that all of one owner's requests that fit are admitted together.
        turns = dict(self._last_turns)
        while admission := admit_next(
            [each.request for each in self._waiting],
            [each.request for each in self._present],
            [each.resident.claim for each in self._parked],
            turns,
            self.room,
            now,
        ):
            visit, parked = self._waiting.pop(admission.request), self._parked
            self._parked = [each for at, each in enumerate(parked) if at not in (admission.reused, *admission.evicted)]
            visit.evicted = [parked[at].resident for at in admission.evicted]
            self._sharers += bool(visit.evicted)
            if admission.reused is None:
                visit.request = replace(visit.request, is_preparing=True)
            else:
                self._reuse(visit, parked[admission.reused].resident)
            self._present.append(visit)
            for each in self._present:
                each.had_neighbours |= len(self._present) > 1
                each.shared_memory |= len(self._present) + len(self._parked) > 1
            self._last_turns[visit.request.owner] = now
            self._changed.notify_all()

    def _reuse(self, visit: Visit[R], resident: R) -> None:
        visit.resident = resident
        visit.request = replace(visit.request, memory_bytes=resident.claim.memory_bytes)
        visit.sandboxes = list(resident.sandboxes)
        set_paused(visit.sandboxes, False)

    def _close_evicted(self, visit: Visit[R]) -> None:
        with self._changed:
            if visit in self._waiting:
                self._waiting.remove(visit)
            evicted, visit.evicted = visit.evicted, []
        if evicted:
            try:
                _close_all(evicted)
            finally:
                with self._changed:
                    self._sharers -= 1
                    self._changed.notify_all()

    def _leave(self, visit: Visit[R]) -> None:
        resident = visit.resident
        if resident and time.monotonic() - resident.made > _RENEWAL_S:
            with visit.shared():
                _close_all([resident])
            resident = None
        with self._changed:
            if visit in self._present:
                self._present.remove(visit)
            if resident:
                set_paused(resident.sandboxes, True)
                self._parked.append(_Parked(resident, time.monotonic()))
            if not self._waiting:
                self._lock.stop_asking()
                self._last_turns = {each.request.owner: self._last_turns[each.request.owner] for each in self._present}
            self._admit()
            self._changed.notify_all()

    def _watch(self) -> None:
        """Closes expired problems, and gives up the device when it is idle or wanted.

        It runs while the device is held.
        """
        while True:
            time.sleep(TICK_S)
            with self._changed:
                is_wanted = self._lock.is_wanted()
                self._note_crowding()
            self._sweep((lambda _: True) if is_wanted else self._has_expired)
            with self._changed:
                if not (self._present or self._parked or self._is_sweeping) and (is_wanted or not self._waiting):
                    self._lock.release()
                    return

    def _note_crowding(self) -> None:
        if len(self._present) + len(self._parked) > 1 and self._present and self._timed_since is None:
            free_bytes = self._free_bytes()
            for each in self._present:
                each.was_crowded |= free_bytes is not None and free_bytes < _CROWDED_SHARE * self.room.memory_bytes

    def _has_expired(self, parked: _Parked[R]) -> bool:
        now = time.monotonic()
        is_large = (
            sum(each.resident.claim.memory_bytes for each in self._parked) > _LARGE_SHARE * self.room.memory_bytes
        )
        return now - parked.resident.made > _RENEWAL_S or (is_large and now - parked.since > _LARGE_IDLE_S)

    def _sweep(self, is_due: Callable[[_Parked[R]], bool]) -> None:
        with self._changed:
            if self._present or self._is_sweeping or not (due := [each for each in self._parked if is_due(each)]):
                return
            self._parked = [each for each in self._parked if each not in due]
            self._is_sweeping = True
        try:
            _close_all([each.resident for each in due])
        finally:
            with self._changed:
                self._is_sweeping = False
                self._changed.notify_all()


def _close_all(residents: list[R]) -> None:
    """Never raises, since a failure here would cost an unrelated judgement its verdict, or keep the device held."""
    for resident in residents:
        for sandbox in resident.sandboxes:
            sandbox.kill()
    for resident in residents:
        try:
            resident.close()
        except Exception as error:
            logger.warning("A prepared problem did not close cleanly: %s", error)
