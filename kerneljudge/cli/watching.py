"""Waits for a file, or any file in a folder, to be saved."""

import time
from collections.abc import Iterator
from pathlib import Path

_POLL_S = 0.1

_Stamps = dict[Path, tuple[int, int]]


def saves(path: Path) -> Iterator[None]:
    """Yields at once, and then after each change, one that came while the caller was busy included.

    An editor may save in steps, or take the file away for a moment, so a change counts once it has stood for one look.
    """
    seen = _stamps(path)
    yield
    latest = seen
    while True:
        time.sleep(_POLL_S)
        before, latest = latest, _stamps(path)
        if latest and latest == before and latest != seen:
            seen = latest
            yield


def _stamps(path: Path) -> _Stamps:
    """Editors' own files, whose names start with a dot or end in a tilde, are left out."""
    try:
        inside = (each for each in path.rglob("*[!~]") if "/." not in f"/{each.relative_to(path)}" and each.is_file())
        statuses = {each: each.stat() for each in (inside if path.is_dir() else [path])}
    except FileNotFoundError:
        return {}
    return {each: (status.st_mtime_ns, status.st_size) for each, status in statuses.items()}
