"""Gets a judgement's extensions from the build cache or from builder sandboxes, several at a time."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import BinaryIO, Self

from kerneljudge import quotas
from kerneljudge.build.cache import Library
from kerneljudge.build.diagnostics import SourceMap, first_error, placed_errors
from kerneljudge.build.request import MAX_LOG_LENGTH, BuildOrder, BuildReport, BuildRequest, Prebuilt
from kerneljudge.contract import Build, Phase, Verdict
from kerneljudge.contract.messages import Message
from kerneljudge.contract.phrases import Phrase
from kerneljudge.pipeline import flags, messages, verdicts
from kerneljudge.pipeline.verdicts import Rejection
from kerneljudge.runtime.builders import await_report, take_file
from kerneljudge.runtime.device_host import BUILDER, BUILDER_MEMORY_MIB, DeviceHost
from kerneljudge.runtime.prebuilt import PrebuildFailed
from kerneljudge.runtime.stopwatch import TICK_S, Budget, Cancelled, Stopwatch
from kerneljudge.sandbox import ChannelClosed, ProtocolError, Sandbox

logger = logging.getLogger(__name__)

MAX_EXTENSIONS = 64
_AT_ONCE = min(max(quotas.cores() // 4, 2), 4)


@dataclass
class FailedBuild(Exception):
    """A build failed. That decides the verdict, unless the submission catches it and has other kernels to run."""

    rejection: Rejection
    log: str = ""


class Builds:
    """The builds of one judgement. Leaving the `with` block ends those that are still running."""

    def __init__(
        self,
        host: DeviceHost,
        upload: str,
        warnings: list[str],
        *,
        stock_only: bool,
        with_line_info: bool = False,
        on_stock_build: Callable[[str], None] | None = None,
    ) -> None:
        self._host = host
        self._upload = upload
        self._warnings = warnings
        self._stock_only = stock_only
        self._with_line_info = with_line_info
        self._on_stock_build = on_stock_build
        self._is_secret = False
        self._started: dict[str, Future[Library]] = {}
        self._notes: dict[str, Build] = {}
        self._shown: list[Build] = []
        self._pool = ThreadPoolExecutor(_AT_ONCE)
        self._closing = threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._pool.shutdown(cancel_futures=True)
        for build in self._started.values():
            if not build.cancelled() and build.exception() is None:
                build.result().file.close()

    @property
    def done(self) -> list[Build]:
        if self._is_secret:
            return self._shown
        return [self._notes[key] for key in self._started if key in self._notes]

    @property
    def requests(self) -> list[BuildRequest]:
        return [BuildRequest.model_validate_json(key) for key in self._started]

    def cuda_libraries(self) -> list[tuple[str, BinaryIO]]:
        """Returns the name and the file of each CUDA library that has been built so far."""
        built = ((key, build) for key, build in self._started.items() if build.done() and not build.exception())
        requests = ((BuildRequest.model_validate_json(key), build) for key, build in built)
        return [(request.name, build.result().file) for request, build in requests if request.with_cuda]

    def leave_no_trace(self) -> None:
        """Keeps all later builds out of the result and the cache, since their sources could reveal a hidden case."""
        self._shown = self.done
        self._is_secret = True
        self._on_stock_build = None
        self._warnings = []

    def finish(self, stopwatch: Stopwatch) -> None:
        """Waits for every build.

        A builder runs the submission's commands, so none may run while the submission is timed.
        """
        self._await([*self._started.values()], stopwatch)

    def start(self, request: BuildRequest, stopwatch: Stopwatch) -> Future[Library]:
        """Starts a build, unless it is cached or already started.

        Raises `FailedBuild` if this judge lacks the compiler.
        """
        if (key := request.model_dump_json()) in self._started:
            return self._started[key]
        if len(self._started) == MAX_EXTENSIONS:
            raise Rejection(Verdict.INVALID, Message("too_many_extensions", limit=MAX_EXTENSIONS))
        if not self._host.has_compiler:
            raise _unsupported(messages.NO_COMPILER)
        if request.with_cuda and "nvcc" not in self._host.facts.versions:
            raise _unsupported(messages.NO_NVCC)
        if request.with_cuda and not self._host.nvcc_knows_device:
            major, minor = self._host.capability
            version = self._host.facts.versions["nvcc"]
            raise _unsupported(Message("old_nvcc", version=version, major=major, minor=minor))
        request, dropped = flags.adapt(request, self._host.facts.cxx_standard, self._host.capability)
        request = flags.with_capturable_stream(request)
        if self._with_line_info and request.with_cuda:
            request = request.model_copy(update={"cuda_cflags": (*request.cuda_cflags, "-lineinfo")})
        if dropped:
            self._warnings.append(messages.on_dropping(dropped))
        if library := self._host.cache.open(request, may_be_fast=not self._stock_only):
            self._notes[key] = Build(
                name=request.name, method="fast" if library.is_fast else "stock", cached=True, log=library.log
            )
            self._started[key] = Future()
            self._started[key].set_result(library)
        else:
            self._started[key] = self._pool.submit(self._build, key, *self._order(request, stopwatch))
        return self._started[key]

    def library(self, request: BuildRequest, stopwatch: Stopwatch) -> BinaryIO:
        """Waits for a library and returns its open file.

        Raises `FailedBuild`, or `Rejection` if the build passes a limit.
        """
        self._await([build := self.start(request, stopwatch)], stopwatch)
        library = build.result()
        if request.with_cuda and self._host.backend.is_host:
            raise _unsupported(Message("cuda_on_cpu"))
        return library.file

    def _await(self, builds: list[Future[Library]], stopwatch: Stopwatch) -> None:
        if not all(build.done() for build in builds):
            with stopwatch.during(Phase.BUILDING, Budget.BUILD):
                while wait(builds, TICK_S).not_done:
                    stopwatch.check()

    def _order(self, request: BuildRequest, stopwatch: Stopwatch) -> tuple[BuildOrder, str | None]:
        prebuilt = self._host.prebuilt
        fast_library = why_stock = None
        if request.uses_pytorch and not self._stock_only:
            try:
                fast_library = str(prebuilt.get(Prebuilt.FAST_LIBRARY, stopwatch))
            except PrebuildFailed:
                why_stock = "The fast build's library does not compile here. `kerneljudge prepare` shows why."
        header = prebuilt.find(Prebuilt.PRECOMPILED_HEADER)
        order = BuildOrder(request=request, fast_library=fast_library, precompiled_header=header and str(header))
        return order, why_stock

    def _build(self, key: str, order: BuildOrder, why_stock: str | None) -> Library:
        request, began = order.request, time.monotonic()
        if why_stock and self._on_stock_build:
            self._on_stock_build(why_stock)
        with self._host.compiler(BUILDER) as builder:
            report, made = self._run(builder, order)
        is_fast = report.is_fast and order.fast_library is not None
        log = report.log[:MAX_LOG_LENGTH].strip() if made else ""
        self._notes[key] = Build(
            name=request.name,
            method="fast" if is_fast else "stock",
            cached=False,
            seconds=round(time.monotonic() - began, 3),
            why_stock=why_stock or report.why_stock,
            log=log,
        )
        if why := self._notes[key].why_stock:
            logger.info("An extension took the stock build: %r", why)
        if made and self._is_secret:
            return Library(made, is_fast)
        if made:
            with made:
                return self._host.cache.store(request, Library(made, is_fast, log))
        files = request.headers | request.units
        places = SourceMap(self._upload)
        text, line = first_error(report.log, files, places)
        diagnostics = tuple(placed_errors(report.log, files, places))
        message = Message("does_not_compile", extension=request.name, error=text)
        raise FailedBuild(Rejection(Verdict.COMPILE_ERROR, message, line, diagnostics), report.log)

    def _run(self, builder: Sandbox, order: BuildOrder) -> tuple[BuildReport, BinaryIO | None]:
        try:
            report = await_report(builder, order, self._check_wanted, self._on_stock_build)
            return report, take_file(builder) if report.succeeded else None
        except (ChannelClosed, ProtocolError):
            outcome = builder.finish(grace_s=1)
            if rejection := verdicts.over_limit(outcome, Phrase("The build"), BUILDER_MEMORY_MIB):
                raise rejection from None
            return BuildReport(succeeded=False, log=f"the build gave no usable library\n{outcome.output}"), None

    def _check_wanted(self) -> None:
        if self._closing.is_set():
            raise Cancelled


def _unsupported(message: str) -> FailedBuild:
    return FailedBuild(Rejection(Verdict.UNSUPPORTED, message))
