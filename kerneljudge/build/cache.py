"""Built libraries, kept by a digest of their sources, flags and toolchain. No sandbox can reach this folder."""

import hashlib
import os
import shutil
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import platformdirs

from kerneljudge.build.request import BuildRequest

_MAX_BYTES = 1 << 30
_ABANDONED_S = 3600


def cache_folder() -> Path:
    return Path(os.environ.get("KERNELJUDGE_CACHE") or platformdirs.user_cache_dir("kerneljudge")).resolve()


@dataclass(frozen=True)
class Library:
    file: BinaryIO
    is_fast: bool
    log: str = ""  # what the compilers printed


class BuildCache:
    def __init__(self, toolchain: str, max_bytes: int = _MAX_BYTES) -> None:
        self._toolchain, self._max_bytes = toolchain, max_bytes
        self._folder = cache_folder() / "builds"

    def open(self, request: BuildRequest, *, may_be_fast: bool) -> Library | None:
        for is_fast in (True, False) if may_be_fast else (False,):
            with suppress(FileNotFoundError):  # it is not cached
                os.utime(path := self._path(request, is_fast))
                log = path.with_suffix(".log").read_text(encoding="utf-8", errors="replace")
                return Library(path.open("rb"), is_fast, log)
        return None

    def store(self, request: BuildRequest, made: Library) -> Library:
        """Returns the stored copy, open. An entry appears whole or not at all."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        fd, partial = tempfile.mkstemp(dir=self._folder, suffix=".partial")
        with open(fd, "wb") as target:
            shutil.copyfileobj(made.file, target)
            target.flush()
            os.fsync(fd)
            os.fchmod(fd, 0o400)  # Without Landlock, a player could open its descriptor again for writing.
        stored = Path(partial).open("rb")  # noqa: SIM115 (the caller closes it)
        path = self._path(request, made.is_fast)
        path.with_suffix(".log").write_text(made.log, encoding="utf-8")
        os.replace(partial, path)
        self._trim()
        return Library(stored, made.is_fast, made.log)

    def _trim(self) -> None:
        """Drops the entries used longest ago, and what a killed judge left half written."""
        entries = []
        for path in self._folder.iterdir():
            with suppress(FileNotFoundError):  # another process is trimming too
                status = path.stat()
                if path.suffix == ".so":
                    entries.append((status.st_mtime_ns, status.st_size, path))
                elif time.time() - status.st_mtime > _ABANDONED_S and not path.with_suffix(".so").exists():
                    path.unlink()
        room = self._max_bytes
        for _, size, path in sorted(entries, reverse=True):
            if (room := room - size) < 0:
                path.unlink(missing_ok=True)
                path.with_suffix(".log").unlink(missing_ok=True)

    def _path(self, request: BuildRequest, is_fast: bool) -> Path:
        digest = hashlib.sha256(f"{self._toolchain}\0{is_fast}\0{request.model_dump_json()}".encode())
        return self._folder / f"{digest.hexdigest()}.so"
