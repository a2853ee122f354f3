"""One watcher reads the database for all of a process's live streams, so that an open page costs next to nothing.

It runs only while there is a stream. Its work is bounded: with more streams, positions and standings come less often.
A change of a submission's state is never held back.
"""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from heapq import nlargest
from typing import Any, Generic, TypeVar

import anyio
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from kerneljudge.contract import Phase
from kerneljudge.contract.service import State
from kerneljudge_app import changes
from kerneljudge_app.http.dependencies import Connections
from kerneljudge_app.store import progress

T = TypeVar("T")

SWEEP_S = 1.0  # between readings of all the submissions, or of all the views
_REST, _LONGEST_REST_S = 20, 10  # After a slow reading, the watcher rests this many times as long.
_FRONT = 16  # Submissions this near the head of the queue are read between sweeps too, with the running ones.
_FRONT_POLL_S = 0.1  # without Redis
_SHORTEST_POLL_S = 0.025  # with it, or while a verdict is near
_POSITIONS_A_SWEEP = 50
_VIEW_GAP_S = 0.03  # between one stream's being sent a view and the next's
_POSITION_GAP_S = 0.005

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Watch:
    """One stream's interest in a submission. The watcher keeps `mark` and `position` up to date."""

    submission_id: int
    mark: progress.Mark
    position: int | None
    shown_position: int | None  # what the stream has sent
    has_news: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def is_at_front(self) -> bool:
        is_next = self.mark.state is State.QUEUED and (self.position or 0) <= _FRONT
        return is_next or self.mark.state is State.RUNNING

    @property
    def position_error(self) -> float:
        return abs(self.shown_position / self.position - 1) if self.position and self.shown_position else 0


@dataclass
class _View(Generic[T]):
    read: Callable[[Session], T]
    value: T | None = None
    followers: int = 0
    has_newcomer: bool = False
    was_read: asyncio.Event = field(default_factory=asyncio.Event)


class Watcher:
    def __init__(self, connections: Connections, redis_url: str | None) -> None:
        self._connections = connections
        self._redis_url = redis_url
        self._watches: set[Watch] = set()
        self._front: set[Watch] = set()
        self._views: dict[Hashable, _View[Any]] = {}
        self._tasks: dict[object, asyncio.Task[None]] = {}
        self._view_turns = anyio.Lock()

    @contextmanager
    def watching(self, watch: Watch) -> Iterator[None]:
        self._watches.add(watch)
        if watch.is_at_front:
            self._front.add(watch)
        self._keep_running(self._watch_submissions)
        try:
            yield
        finally:
            self._watches.remove(watch)
            self._front.discard(watch)

    async def follow(self, key: Hashable, read: Callable[[Session], T]) -> AsyncGenerator[T]:
        """Yields what `read` returns, whenever that changes. All who follow one key share one reading."""
        view = self._views.setdefault(key, _View(read))
        view.followers += 1
        view.has_newcomer = True
        self._keep_running(self._watch_views)
        try:
            await view.was_read.wait()
            while True:
                await self._wait_for_turn()
                sent: Any = view.value
                yield sent
                while view.value is sent:
                    await view.was_read.wait()
        finally:
            view.followers -= 1
            if not view.followers:
                del self._views[key]

    def _keep_running(self, work: Callable[[], Any]) -> None:
        if work not in self._tasks or self._tasks[work].done():
            self._tasks[work] = asyncio.create_task(work())

    async def _watch_submissions(self) -> None:
        heard = asyncio.Event()
        on_change = partial(asyncio.get_running_loop().call_soon_threadsafe, heard.set)
        listener = changes.Listener(self._redis_url, on_change) if self._redis_url else None
        next_sweep_s = time.monotonic() + SWEEP_S
        try:
            while self._watches:
                await asyncio.sleep(_SHORTEST_POLL_S)
                wait_s = next_sweep_s - time.monotonic()
                if not (listener and listener.is_connected):
                    is_timing = any(watch.mark.phase is Phase.TIMING for watch in self._front)
                    wait_s = 0 if is_timing else min(wait_s, _FRONT_POLL_S)
                with suppress(TimeoutError):
                    await asyncio.wait_for(heard.wait(), wait_s)
                heard.clear()
                if (began_s := time.monotonic()) < next_sweep_s:
                    await self._read_marks(list(self._front))
                    continue
                await self._read_marks(list(self._watches))
                await self._read_positions([watch for watch in self._watches if watch.mark.state is State.QUEUED])
                self._front = {watch for watch in self._watches if watch.is_at_front}
                next_sweep_s = time.monotonic() + _rest_s(began_s)
                self._keep_running(self._pass_positions_on)
        finally:
            if listener:
                listener.close()

    async def _read_marks(self, watches: Sequence[Watch]) -> None:
        marks = await self._read(progress.marks, watches)
        for watch in watches:
            if (mark := marks.get(watch.submission_id, watch.mark)) != watch.mark:
                watch.mark = mark
                watch.has_news.set()

    async def _read_positions(self, watches: Sequence[Watch]) -> None:
        positions = await self._read(progress.positions, watches)
        for watch in watches:
            watch.position = positions.get(watch.submission_id, watch.position)

    async def _pass_positions_on(self) -> None:
        """Those that are most wrong go first, so the head of the queue is exact and its tail lags by little."""
        behind = (watch for watch in self._watches if watch.position_error)
        for watch in nlargest(_POSITIONS_A_SWEEP, behind, lambda watch: watch.position_error):
            watch.has_news.set()
            await asyncio.sleep(_POSITION_GAP_S)
            await self._connections.give_way()

    async def _read(self, read: Callable[[Session, list[int]], dict[int, T]], watches: Sequence[Watch]) -> dict[int, T]:
        ids = list({watch.submission_id for watch in watches})
        try:
            return await self._connections.run(lambda db: read(db, ids), is_reading=True) if ids else {}
        except SQLAlchemyError as error:
            log.warning("The database failed, so live pages wait: %s", error)
            await asyncio.sleep(SWEEP_S)
            return {}

    async def _watch_views(self) -> None:
        while self._views:
            began_s = time.monotonic()
            for view in list(self._views.values()):
                try:
                    await self._read_view(view)
                except Exception as error:  # One view's fault must not stop the others.
                    log.warning(
                        "A live page was not renewed: %s", error, exc_info=not isinstance(error, SQLAlchemyError)
                    )
            await asyncio.sleep(_rest_s(began_s))

    async def _read_view(self, view: _View[Any]) -> None:
        await self._connections.give_way()
        value = await self._connections.run(view.read, is_reading=True)
        has_changed = value != view.value
        if has_changed:
            view.value = value
        if has_changed or view.has_newcomer:
            view.has_newcomer = False
            view.was_read.set()
            view.was_read.clear()

    async def _wait_for_turn(self) -> None:
        """One after another, so that a busy process sends fewer and never a burst."""
        async with self._view_turns:
            await asyncio.sleep(_VIEW_GAP_S)
            await self._connections.give_way()


def _rest_s(began_s: float) -> float:
    return max(min(_REST * (time.monotonic() - began_s), _LONGEST_REST_S), SWEEP_S)
