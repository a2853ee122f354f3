"""Gets a judgement's extensions from the cache or from a builder."""

import os
import stat
from dataclasses import dataclass
from importlib import resources
from typing import BinaryIO

from kerneljudge.build.diagnostics import first_error
from kerneljudge.build.request import BuildReport, BuildRequest
from kerneljudge.contract import DeviceKind, Phase, Verdict
from kerneljudge.sandbox import ChannelClosed, ProtocolError, Sandbox
from kerneljudge.supervisor import findings
from kerneljudge.supervisor.findings import Rejection
from kerneljudge.supervisor.station import BUILDER, Station
from kerneljudge.supervisor.stopwatch import TICK_S, Account, Stopwatch

_BUILDER_MEMORY_MIB = 12 << 10
_MAX_LIBRARY_BYTES = 256 << 20


@dataclass
class FailedBuild(Exception):
    """It decides the verdict unless the submission catches it and has other kernels to run."""

    rejection: Rejection
    log: str = ""


class Builds:
    def __init__(self, station: Station, stopwatch: Stopwatch, upload: str) -> None:
        self._station, self._stopwatch, self._upload = station, stopwatch, upload
        self._failed: list[tuple[BuildRequest, FailedBuild]] = []

    def open_library(self, request: BuildRequest) -> BinaryIO:
        """Raises `FailedBuild`, or `Rejection` if the build passed a limit."""
        for known, failure in self._failed:
            if known == request:
                raise failure
        try:
            library = self._open(request, Account.BUILD)
        except FailedBuild as failure:
            self._failed.append((request, failure))
            raise
        if request.with_cuda and self._station.kind is not DeviceKind.CUDA:
            library.close()
            raise _unsupported("The CUDA code compiles, but it needs a GPU to run, and this judgement is on a CPU.")
        return library

    def open_heap(self) -> BinaryIO | None:
        """The arena's allocator. Without a compiler there is none, and every output is copied."""
        source = resources.files("kerneljudge.devices").joinpath("heap.cpp").read_text()
        request = BuildRequest(name="heap", units={"heap.cpp": source}, cflags=("-O2",), ldflags=("-ldl",))
        try:
            return self._open(request, Account.JUDGE)
        except FailedBuild as failure:
            if failure.rejection.verdict is Verdict.UNSUPPORTED:
                return None
            raise findings.judge_error(f"The judge's allocator does not build: {failure.rejection.message}") from None

    def _open(self, request: BuildRequest, account: Account) -> BinaryIO:
        versions = self._station.facts.versions
        if "cxx" not in versions or "ninja" not in versions:
            raise _unsupported("The file builds an extension, and this judge lacks a C++ compiler or ninja.")
        if request.with_cuda and "nvcc" not in versions:
            raise _unsupported("The file builds CUDA code, and this judge lacks nvcc or a CUDA build of PyTorch.")
        if cached := self._station.cache.open(request):
            return cached
        with (
            self._stopwatch.during(Phase.BUILDING, account),
            self._station.launch(BUILDER, with_device=False, memory_mib=_BUILDER_MEMORY_MIB) as builder,
        ):
            made = self._run(builder, request)
        if isinstance(made, FailedBuild):
            raise made
        with made:
            return self._station.cache.store(request, made)

    def _run(self, builder: Sandbox, request: BuildRequest) -> BinaryIO | FailedBuild:
        try:
            builder.channel.send(request)
            while (report := builder.channel.poll(BuildReport, timeout_s=TICK_S)) is None:
                self._stopwatch.check()
            if report.succeeded:
                builder.finish()  # so that nothing can change the file between its check and its copy
                return _regular_file(builder.channel.take_fd())
        except (ChannelClosed, ProtocolError):
            outcome = builder.finish(grace_s=1)
            if rejection := findings.over_limit(outcome, "The build", _BUILDER_MEMORY_MIB):
                raise rejection from None
            return FailedBuild(Rejection(Verdict.COMPILE_ERROR, "The build gave no usable library."), outcome.output)
        text, line = first_error(report.log, request.headers | request.units, self._upload)
        message = f"The extension {request.name!r} does not compile: {text}"
        return FailedBuild(Rejection(Verdict.COMPILE_ERROR, message, line), report.log)


def _regular_file(fd: int) -> BinaryIO:
    status = os.fstat(fd)
    if not stat.S_ISREG(status.st_mode) or status.st_size > _MAX_LIBRARY_BYTES:
        os.close(fd)
        raise ProtocolError("something other than a library")
    return open(fd, "rb")


def _unsupported(message: str) -> FailedBuild:
    return FailedBuild(Rejection(Verdict.UNSUPPORTED, message))
