"""The kit: what is built once for a toolchain, from the judge's own sources. Every sandbox may read it."""

import hashlib
import json
import shutil
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from kerneljudge.build import archive
from kerneljudge.build.cache import cache_folder
from kerneljudge.build.request import BuildReport, KitOrder, Part
from kerneljudge.contract import Phase
from kerneljudge.sandbox import ChannelClosed, Sandbox
from kerneljudge.supervisor.builders import await_report
from kerneljudge.supervisor.lock import FileLock
from kerneljudge.supervisor.stopwatch import Account, Stopwatch

_PACKAGE = Path(__file__).resolve().parents[1]
_UNUSED_S = 30 * 24 * 3600


class KitFailed(Exception):
    pass


class Kit:
    def __init__(self, versions: Mapping[str, str], launch: Callable[[], Sandbox]) -> None:
        self._launch = launch
        self._failures: dict[Part, str] = {}
        sources = [_PACKAGE / "devices/heap.cpp", *sorted((_PACKAGE / "build").rglob("*.*"))]
        digest = hashlib.sha256(json.dumps(versions, sort_keys=True).encode())
        for path in sources:
            digest.update(b"" if path.suffix == ".pyc" else path.read_bytes())
        self.folder = cache_folder() / "kits" / digest.hexdigest()[:16]
        self._open()
        for other in self.folder.parent.iterdir():
            with suppress(FileNotFoundError):
                if time.time() - other.stat().st_mtime > _UNUSED_S:
                    shutil.rmtree(other, ignore_errors=True)

    def find(self, part: Part) -> Path | None:
        return self.folder / part if (self.folder / part).is_dir() else None

    def get(self, part: Part, stopwatch: Stopwatch) -> Path:
        """Makes the part if no process has yet. That time is not the submission's. Raises `KitFailed`."""
        self._open()
        if not self.find(part) and part not in self._failures:
            with stopwatch.during(Phase.SETTING_UP, Account.FREE), FileLock(self.folder / f"{part}.lock") as lock:
                lock.take(stopwatch)
                if not self.find(part) and part not in self._failures:
                    self._make(part, stopwatch)
        if found := self.find(part):
            return found
        raise KitFailed(self._failures[part])

    def _open(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self.folder.chmod(0o755)
        self.folder.touch()

    def _make(self, part: Part, stopwatch: Stopwatch) -> None:
        for abandoned in self.folder.glob(f"{part}.partial*"):
            shutil.rmtree(abandoned)
        with self._launch() as maker:
            try:
                report = await_report(maker, KitOrder(part=part), stopwatch.check)
            except ChannelClosed:
                report = BuildReport(succeeded=False, log=maker.finish(grace_s=1).output[-2000:])
            if not report.succeeded:
                self._failures[part] = report.log
                return
            partial = Path(tempfile.mkdtemp(prefix=f"{part}.partial", dir=self.folder))
            with open(maker.channel.take_fd(), "rb") as packed:
                archive.unpack(packed, partial)
            partial.rename(self.folder / part)
