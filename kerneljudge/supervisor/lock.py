"""Locks that hold across all of this host's threads, processes and users."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kerneljudge.contract import Phase
from kerneljudge.supervisor.stopwatch import Account, Stopwatch

_RETRY_S = 0.01


@contextmanager
def device_lock(identity: str, stopwatch: Stopwatch) -> Iterator[None]:
    path = Path(f"/tmp/kerneljudge-{identity}.lock")  # not TMPDIR, which differs between the processes that must agree
    with file_lock(path, stopwatch, Phase.WAITING):
        yield


@contextmanager
def file_lock(path: Path, stopwatch: Stopwatch, phase: Phase | None = None) -> Iterator[None]:
    """The kernel releases the lock if its holder dies."""
    with suppress(FileExistsError):  # a sticky folder refuses O_CREAT alone on another user's file
        created = os.open(path, os.O_CREAT | os.O_EXCL)
        os.fchmod(created, 0o444)
        os.close(created)
    fd = os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
    try:
        if not _try_lock(fd):
            with stopwatch.during(phase or stopwatch.phase, Account.FREE):
                while not _try_lock(fd):
                    stopwatch.check()
                    time.sleep(_RETRY_S)
        yield
    finally:
        os.close(fd)


def _try_lock(fd: int) -> bool:
    try:
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
