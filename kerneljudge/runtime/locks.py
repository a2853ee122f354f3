"""Locks that hold across all of this host's threads, processes and users. The kernel releases a dead holder's."""

import fcntl
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

from kerneljudge.runtime.stopwatch import Budget, Stopwatch

_RETRY_S = 0.005
_FOLDER = "/tmp"  # not TMPDIR, which differs between the processes that must agree


class FileLock:
    def __init__(self, path: Path) -> None:
        with suppress(FileExistsError):  # a sticky folder refuses O_CREAT alone on another user's file
            created = os.open(path, os.O_CREAT | os.O_EXCL, 0o644)
            os.fchmod(created, 0o644)
            os.close(created)
        try:
            self._fd = os.open(path, os.O_RDWR | os.O_NOFOLLOW)  # NFS locks only a file that is open for writing
        except PermissionError:
            self._fd = os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
        self._folder = path.parent

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.release()  # a child that the caller has forked would else keep it
        os.close(self._fd)

    def try_take(self) -> bool:
        try:
            fcntl.flock(self._fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        except OSError as error:
            raise OSError(
                f"{self._folder} does not take file locks ({error.strerror}), so set KERNELJUDGE_CACHE and "
                "KERNELJUDGE_LOCKS to folders on a local disk."
            ) from error
        return True

    def take(self, stopwatch: Stopwatch) -> None:
        with stopwatch.during(stopwatch.phase, Budget.FREE):
            while not self.try_take():
                stopwatch.check()
                time.sleep(_RETRY_S)

    def is_held_by_others(self) -> bool:
        is_free = self.try_take()
        self.release()
        return not is_free

    def release(self) -> None:
        with suppress(OSError):  # the folder takes no locks, as `try_take` has said
            fcntl.flock(self._fd, fcntl.LOCK_UN)


class DeviceLock:
    """One process has a device at a time. The next holds a second lock while it waits, by which the first sees it.

    So a process that gives the device up cannot take it again before the one that asked has had it.
    """

    def __init__(self, identity: str) -> None:
        self._identity = identity
        self._files: tuple[FileLock, FileLock] | None = None  # open while the device is held or asked for
        self.is_mine = False

    def try_take(self) -> bool:
        """After a failure this process is asking for the device, until `stop_asking`."""
        held, asked = self._files = self._files or (self._open(""), self._open("-wanted"))
        self.is_mine = asked.try_take() and held.try_take()
        if self.is_mine:
            asked.release()
        return self.is_mine

    def stop_asking(self) -> None:
        if not self.is_mine:
            self.release()

    def is_wanted(self) -> bool:
        return self.is_mine and self._files is not None and self._files[1].is_held_by_others()

    def release(self) -> None:
        for file in self._files or ():
            file.close()
        self._files = None
        self.is_mine = False

    def _open(self, suffix: str) -> FileLock:
        folder = os.environ.get("KERNELJUDGE_LOCKS") or _FOLDER
        return FileLock(Path(folder, f"kerneljudge-{self._identity}{suffix}.lock"))
