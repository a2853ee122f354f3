"""Keeps the libraries that are built once for a toolchain, from the judge's own sources. Any sandbox may read them."""

import hashlib
import json
import logging
import shutil
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from kerneljudge.build import archive
from kerneljudge.build.cache import cache_folder
from kerneljudge.build.request import BuildReport, PrebuildOrder
from kerneljudge.contract import Phase
from kerneljudge.runtime.builders import await_report
from kerneljudge.runtime.locks import FileLock
from kerneljudge.runtime.stopwatch import Budget, Stopwatch
from kerneljudge.sandbox import ChannelClosed, Sandbox

logger = logging.getLogger(__name__)

_PACKAGE = Path(__file__).resolve().parents[1]
_UNUSED_S = 30 * 24 * 3600


class PrebuildFailed(Exception):
    pass


class PrebuiltStore:
    def __init__(self, versions: Mapping[str, str], launch: Callable[[], Sandbox]) -> None:
        self._launch = launch
        self._failures: dict[str, str] = {}
        sources = [
            _PACKAGE / "devices/heap.cpp",
            _PACKAGE / "compat/cpp_extension.py",
            *sorted((_PACKAGE / "build").rglob("*.*")),
        ]
        digest = hashlib.sha256(json.dumps(versions, sort_keys=True).encode())
        for path in sources:
            digest.update(b"" if path.suffix == ".pyc" else path.read_bytes())
        self.folder = cache_folder() / "kits" / digest.hexdigest()[:16]
        self._open()
        for other in self.folder.parent.iterdir():
            with suppress(FileNotFoundError):  # Another process may be removing the same folder.
                if time.time() - other.stat().st_mtime > _UNUSED_S:
                    shutil.rmtree(other, ignore_errors=True)

    def find(self, name: str) -> Path | None:
        return self.folder / name if (self.folder / name).is_dir() else None

    def get(self, name: str, stopwatch: Stopwatch) -> Path:
        """Returns a library's folder, building it first if no process has. Raises `PrebuildFailed`.

        The build's time does not count against the submission's limits.
        """
        self._open()
        if not self.find(name) and name not in self._failures:
            with stopwatch.during(Phase.SETTING_UP, Budget.FREE), FileLock(self.folder / f"{name}.lock") as lock:
                lock.take(stopwatch)
                if not self.find(name) and name not in self._failures:
                    self._make(name, stopwatch)
        if found := self.find(name):
            return found
        raise PrebuildFailed(self._failures[name])

    def _open(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self.folder.chmod(0o755)
        self.folder.touch()

    def _make(self, name: str, stopwatch: Stopwatch) -> None:
        for abandoned in self.folder.glob(f"{name}.partial*"):
            shutil.rmtree(abandoned)
        with self._launch() as maker:
            try:
                report = await_report(maker, PrebuildOrder(name=name), stopwatch.check)
            except ChannelClosed:
                report = BuildReport(succeeded=False, log=maker.finish(grace_s=1).output[-2000:])
            if not report.succeeded:
                logger.warning("The judge's own library %s does not build: %r", name, report.log[-500:])
                self._failures[name] = report.log
                return
            partial = Path(tempfile.mkdtemp(prefix=f"{name}.partial", dir=self.folder))
            with open(maker.channel.take_fd(), "rb") as packed:
                archive.unpack(packed, partial)
            partial.rename(self.folder / name)
