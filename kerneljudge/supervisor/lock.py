"""Locks that hold across all of this host's threads, processes and users. The kernel releases a dead holder's."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from kerneljudge.contract import Phase
from kerneljudge.supervisor.stopwatch import Account, Stopwatch

_RETRY_S = 0.005
_FOLDER = "/tmp"  # not TMPDIR, which differs between the processes that must agree

_lines: dict[str, list[float]] = {}  # for each device, when this process's waiting judgements began


class FileLock:
    def __init__(self, path: Path) -> None:
        with suppress(FileExistsError):  # a sticky folder refuses O_CREAT alone on another user's file
            created = os.open(path, os.O_CREAT | os.O_EXCL)
            os.fchmod(created, 0o444)
            os.close(created)
        self._fd = os.open(path, os.O_RDONLY | os.O_NOFOLLOW)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._fd)

    def try_take(self, *, shared: bool = False) -> bool:
        try:
            fcntl.flock(self._fd, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def take(self, stopwatch: Stopwatch, phase: Phase | None = None, *, shared: bool = False) -> None:
        if not self.try_take(shared=shared):
            _wait(lambda: self.try_take(shared=shared), stopwatch, phase or stopwatch.phase)

    def release(self) -> None:
        fcntl.flock(self._fd, fcntl.LOCK_UN)


class DeviceLock:
    """One holder at a time, who can see whether anyone is waiting. Of one process's waiters, the oldest goes first."""

    def __init__(self, held: FileLock, wanted: FileLock, line: list[float]) -> None:
        self._held, self._wanted, self._line = held, wanted, line
        self._is_mine = False

    def take_if_idle(self) -> bool:
        self._is_mine = not self.is_wanted() and self._held.try_take()
        return self._is_mine

    def take(self, stopwatch: Stopwatch) -> None:
        def try_in_turn() -> bool:
            return min(self._line) == stopwatch.began and self._held.try_take()

        self._line.append(stopwatch.began)
        try:
            if not (self._is_mine or try_in_turn()):
                self._wanted.take(stopwatch, shared=True)
                _wait(try_in_turn, stopwatch, Phase.WAITING)
                self._wanted.release()
        finally:
            self._line.remove(stopwatch.began)
        self._is_mine = True

    def is_wanted(self) -> bool:
        is_free = self._wanted.try_take()
        self._wanted.release()
        return not is_free

    def release(self) -> None:
        self._is_mine = False
        self._held.release()


@contextmanager
def device_lock(identity: str) -> Iterator[DeviceLock]:
    """Not yet taken."""
    with _named(identity) as held, _named(f"{identity}-wanted") as wanted:
        yield DeviceLock(held, wanted, _lines.setdefault(identity, []))


@contextmanager
def host_lock(stopwatch: Stopwatch, *, alone: bool) -> Iterator[None]:
    """Every judgement shares it. One that must run alone holds the door, so that newcomers do not pass it for ever."""
    with _named("host") as host:
        with _named("door") as door:
            door.take(stopwatch, Phase.WAITING, shared=not alone)
            host.take(stopwatch, Phase.WAITING, shared=not alone)
        yield


def _wait(try_take: Callable[[], bool], stopwatch: Stopwatch, phase: Phase) -> None:
    with stopwatch.during(phase, Account.FREE):
        while not try_take():
            stopwatch.check()
            time.sleep(_RETRY_S)


def _named(name: str) -> FileLock:
    return FileLock(Path(os.environ.get("KERNELJUDGE_LOCKS") or _FOLDER, f"kerneljudge-{name}.lock"))
