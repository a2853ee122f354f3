"""Gets a judgement's extensions from the cache or from a builder."""

import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from kerneljudge.build.cache import Library
from kerneljudge.build.diagnostics import first_error
from kerneljudge.build.request import BuildOrder, BuildReport, BuildRequest, Part
from kerneljudge.contract import Build, DeviceKind, Phase, Verdict
from kerneljudge.sandbox import ChannelClosed, ProtocolError, Sandbox
from kerneljudge.supervisor import findings
from kerneljudge.supervisor.findings import Rejection
from kerneljudge.supervisor.kit import KitFailed
from kerneljudge.supervisor.station import BUILDER, BUILDER_MEMORY_MIB, Station
from kerneljudge.supervisor.stopwatch import TICK_S, Account, Stopwatch

_MAX_LIBRARY_BYTES = 256 << 20


@dataclass
class FailedBuild(Exception):
    """It decides the verdict unless the submission catches it and has other kernels to run."""

    rejection: Rejection
    log: str = ""


class Builds:
    def __init__(self, station: Station, stopwatch: Stopwatch, upload: str, *, stock_only: bool) -> None:
        self._station, self._stopwatch, self._upload, self._stock_only = station, stopwatch, upload, stock_only
        self._failed: list[tuple[BuildRequest, FailedBuild]] = []
        self._done: dict[str, Build] = {}

    @property
    def done(self) -> list[Build]:
        return list(self._done.values())

    def open_library(self, request: BuildRequest) -> BinaryIO:
        """Raises `FailedBuild`, or `Rejection` if the build passed a limit."""
        for known, failure in self._failed:
            if known == request:
                raise failure
        if not self._station.has_compiler:
            raise _unsupported("The file builds an extension, and this judge lacks a C++ compiler or ninja.")
        if request.with_cuda and "nvcc" not in self._station.facts.versions:
            raise _unsupported("The file builds CUDA code, and this judge lacks nvcc or a CUDA build of PyTorch.")
        if library := self._station.cache.open(request, may_be_fast=not self._stock_only):
            self._note(request, library.is_fast, cached=True)
        else:
            library = self._build(request)
        if request.with_cuda and self._station.kind is not DeviceKind.CUDA:
            library.file.close()
            raise _unsupported("The CUDA code compiles, but it needs a GPU to run, and this judgement is on a CPU.")
        return library.file

    def heap(self) -> Path | None:
        """The arena's allocator. Without a compiler there is none, and every output is copied."""
        try:
            return self._station.kit.get(Part.HEAP, self._stopwatch) / "heap.so" if self._station.has_compiler else None
        except KitFailed as error:
            raise findings.judge_error(f"The judge's allocator does not build: {str(error)[:1000]}") from None

    def triton_kit(self) -> Path | None:
        """Without it, a player that uses Triton builds Triton's own module, or is told why it cannot."""
        if self._station.kind is DeviceKind.CUDA and self._station.has_compiler:
            with suppress(KitFailed):
                return self._station.kit.get(Part.TRITON, self._stopwatch)
        return None

    def _build(self, request: BuildRequest) -> Library:
        kit, fast_library, why_stock = self._station.kit, None, None
        if request.uses_pytorch and not self._stock_only:
            try:
                fast_library = str(kit.get(Part.FAST_LIBRARY, self._stopwatch))
            except KitFailed:
                why_stock = "The fast build's library does not compile here. `kerneljudge prepare` shows why."
        header = kit.find(Part.PRECOMPILED_HEADER)
        order = BuildOrder(request=request, fast_library=fast_library, precompiled_header=header and str(header))
        with (
            self._stopwatch.during(Phase.BUILDING, Account.BUILD),
            self._station.launch(BUILDER, with_device=False, memory_mib=BUILDER_MEMORY_MIB) as builder,
        ):
            report, made = self._run(builder, order)
        is_fast = report.is_fast and fast_library is not None
        self._note(request, is_fast, cached=False, why_stock=why_stock or report.why_stock)
        if made:
            with made:
                return self._station.cache.store(request, Library(made, is_fast))
        text, line = first_error(report.log, request.headers | request.units, self._upload)
        message = f"The extension {request.name!r} does not compile: {text}"
        self._failed.append((request, FailedBuild(Rejection(Verdict.COMPILE_ERROR, message, line), report.log)))
        raise self._failed[-1][1]

    def _run(self, builder: Sandbox, order: BuildOrder) -> tuple[BuildReport, BinaryIO | None]:
        try:
            builder.channel.send(order)
            while (report := builder.channel.poll(BuildReport, timeout_s=TICK_S)) is None:
                self._stopwatch.check()
            builder.finish()  # so that nothing can change the file between its check and its copy
            return report, regular_file(builder.channel.take_fd()) if report.succeeded else None
        except (ChannelClosed, ProtocolError):
            outcome = builder.finish(grace_s=1)
            if rejection := findings.over_limit(outcome, "The build", BUILDER_MEMORY_MIB):
                raise rejection from None
            return BuildReport(succeeded=False, log=f"the build gave no usable library\n{outcome.output}"), None

    def _note(self, request: BuildRequest, is_fast: bool, *, cached: bool, why_stock: str | None = None) -> None:
        """The first time counts: the player finds in the cache what the rehearsal built."""
        build = Build(name=request.name, method="fast" if is_fast else "stock", cached=cached, why_stock=why_stock)
        self._done.setdefault(request.name, build)


def regular_file(fd: int) -> BinaryIO:
    status = os.fstat(fd)
    if not stat.S_ISREG(status.st_mode) or status.st_size > _MAX_LIBRARY_BYTES:
        os.close(fd)
        raise ProtocolError("something other than a plain file")
    return open(fd, "rb")


def _unsupported(message: str) -> FailedBuild:
    return FailedBuild(Rejection(Verdict.UNSUPPORTED, message))
