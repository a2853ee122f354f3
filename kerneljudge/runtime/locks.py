"""File locks that hold across this host's threads, processes and users. Linux releases those of a dead process."""

import fcntl
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

from kerneljudge.runtime.stopwatch import Budget, Stopwatch

_RETRY_S = 0.005
_FOLDER = "/tmp"  # TMPDIR is not used, since it can differ between the processes that must share a lock.


class FileLock:
    def __init__(self, path: Path) -> None:
        with suppress(FileExistsError):  # In a sticky folder, O_CREAT without O_EXCL is refused on another user's file.
            created = os.open(path, os.O_CREAT | os.O_EXCL, 0o644)
            os.fchmod(created, 0o644)
            os.close(created)
        try:
            self._fd = os.open(path, os.O_RDWR | os.O_NOFOLLOW)  # NFS locks only a file that is open for writing.
        except PermissionError:
            self._fd = os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
        self._folder = path.parent

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.release()  # A child that the caller has forked would otherwise keep the lock.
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
        with suppress(OSError):  # This fails if the folder takes no locks, which `try_take` has already reported.
            fcntl.flock(self._fd, fcntl.LOCK_UN)


class DeviceLock:
    """Gives a device to one process at a time.

    The next process holds a second lock while it waits, which tells the holder that it is wanted. It also keeps a
    process that gives the device up from taking it back before the waiting one has had it.
    """

    def __init__(self, identity: str) -> None:
        self._identity = identity
        # The files are open while this process holds the device or waits for it.
        self._files: tuple[FileLock, FileLock] | None = None
        self.is_mine = False

    def try_take(self) -> bool:
        """Tries to take the device. After a failure, this process counts as waiting for it until `stop_asking`."""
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
