"""Built libraries, kept by a digest of their sources, flags and toolchain. No sandbox can reach this folder."""

import hashlib
import os
import shutil
import tempfile
from pathlib import Path
from typing import BinaryIO

import platformdirs

from kerneljudge.build.request import BuildRequest


def cache_folder() -> Path:
    return Path(os.environ.get("KERNELJUDGE_CACHE") or platformdirs.user_cache_dir("kerneljudge"))


class BuildCache:
    def __init__(self, toolchain: str) -> None:
        self._toolchain = toolchain
        self._folder = cache_folder() / "builds"

    def open(self, request: BuildRequest) -> BinaryIO | None:
        try:
            return self._path(request).open("rb")
        except FileNotFoundError:
            return None

    def store(self, request: BuildRequest, library: BinaryIO) -> BinaryIO:
        """Returns the stored copy, open. An entry appears whole or not at all."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._folder, prefix="partial-") as folder:
            partial = Path(folder, "library.so")
            with partial.open("wb") as target:
                shutil.copyfileobj(library, target)
                target.flush()
                os.fsync(target.fileno())
            stored = partial.open("rb")
            partial.replace(self._path(request))
        return stored

    def _path(self, request: BuildRequest) -> Path:
        digest = hashlib.sha256(f"{self._toolchain}\0{request.model_dump_json()}".encode())
        return self._folder / f"{digest.hexdigest()}.so"
