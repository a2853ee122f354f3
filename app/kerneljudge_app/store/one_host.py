"""Keeps a SQLite database to one host. Its journal is indexed in shared memory, which a network folder cannot share."""

import fcntl
import hashlib
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


@contextmanager
def alone_on_this_host(database: Path) -> Iterator[None]:
    """Raises `OSError` if another host has the database open. Each host holds a lock on a file of its own meanwhile."""
    folder = database.with_name(f"{database.name}-hosts")
    folder.mkdir(exist_ok=True)
    with (own := folder / _this_host()).open("a+") as held:
        fcntl.flock(held, fcntl.LOCK_SH)
        for other in set(folder.iterdir()) - {own}:
            # Another process may be removing the same file.
            with suppress(FileNotFoundError), other.open("r+") as theirs:
                try:
                    fcntl.flock(theirs, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    raise OSError(
                        "another host has it open, and SQLite would be corrupted by two, so set "
                        "KERNELJUDGE_DATABASE_URL to a PostgreSQL database, or run this on that host"
                    ) from None
                other.unlink()
        yield


def _this_host() -> str:
    """Identifies the host by its boot id.

    Containers on one kernel have different host names, but can share a database.
    """
    identity = _BOOT_ID.read_text() if _BOOT_ID.exists() else socket.gethostname()
    return hashlib.sha256(identity.encode()).hexdigest()[:16]
