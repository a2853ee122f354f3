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
    """Each host holds a lock on a file of its own. Raises `OSError` if another host's is held."""
    folder = database.with_name(f"{database.name}-hosts")
    folder.mkdir(exist_ok=True)
    with (own := folder / _this_host()).open("a+") as held:
        fcntl.flock(held, fcntl.LOCK_SH)
        for other in set(folder.iterdir()) - {own}:
            with suppress(FileNotFoundError), other.open("r+") as theirs:  # another process may be removing it too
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
    """Containers on one kernel have different names, and can share the database."""
    identity = _BOOT_ID.read_text() if _BOOT_ID.exists() else socket.gethostname()
    return hashlib.sha256(identity.encode()).hexdigest()[:16]
