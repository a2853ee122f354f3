"""The compile stage: does as much of a submission's compiling as can be done with no device.

    with Compilation(host, submission, task, stopwatch, log=log, warnings=warnings) as compilation:
        artifacts = compilation.finish()
        artifacts.hand_to(player)

The submission is run in a sandbox on tensors that have no data. If that goes wrong the submission loses nothing, since
a player compiles whatever is missing.
"""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from contextvars import copy_context
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

from kerneljudge.build.request import BuildRequest
from kerneljudge.contract import Phase
from kerneljudge.contract.submission import Submission
from kerneljudge.pipeline.builds import Builds, FailedBuild
from kerneljudge.pipeline.player_process import PlayerProcess, send_if_alive
from kerneljudge.protocol import Load, Precompile, Task
from kerneljudge.runtime import fallbacks
from kerneljudge.runtime.device_host import BUILDER_MEMORY_MIB, PRECOMPILER, DeviceHost
from kerneljudge.runtime.stopwatch import TICK_S, Budget, OutOfTime, Stopwatch
from kerneljudge.sandbox import Sandbox, libc


@dataclass(frozen=True)
class Artifacts:
    """What a player needs to load a submission. It is valid until the `with` block of its `Compilation` ends."""

    submission: Submission
    builds: Builds  # It supplies the extensions, and builds any that precompiling did not reach.
    prebuilt: Mapping[str, Path]  # The folder of each language's prebuilt library, which all submissions share.
    # What the languages precompiled for this submission. It is untrusted, so only sandboxes open it.
    archive: BinaryIO | None

    def hand_to(self, player: Sandbox) -> None:
        """Sends a player the submission, which it loads when the referee asks for a check."""
        prebuilt = {name: str(folder) for name, folder in self.prebuilt.items()}
        order = Load(prebuilt=prebuilt, has_artifacts=self.archive is not None)
        # The sources go as a file, since a long message would block while the player is stopped.
        with open(libc.memfd_create("submission"), "w+b") as files:
            files.write(self.submission.model_dump_json().encode())
            files.seek(0)
            send_if_alive(player, order, [each.fileno() for each in (files, self.archive) if each])


class Compilation:
    """Compiles a submission on its own thread during the `with` block, while the caller goes on with other work.

    The compilers' output for a failure is added to `log`, and advice for the contestant to `warnings`.
    """

    def __init__(
        self,
        host: DeviceHost,
        submission: Submission,
        task: Task,
        stopwatch: Stopwatch,
        *,
        log: list[str],
        warnings: list[str],
        stock_only: bool = False,
        with_line_info: bool = False,
    ) -> None:
        self.builds = Builds(
            host,
            submission.text,
            warnings,
            stock_only=stock_only,
            with_line_info=with_line_info,
            on_stock_build=stopwatch.on_stock_build,
        )
        self._host = host
        self._log = log
        self._order = Precompile(task=task, submission=submission, capability=host.facts.capability)
        self.archive: BinaryIO | None = None
        self._closing = threading.Event()
        self._callers_stopwatch = stopwatch
        self._stopwatch = Stopwatch(task.manifest.limits, None, self._closing)

    def __enter__(self) -> Self:
        self._prebuilt = self._host.prebuilt_languages(self._callers_stopwatch)
        with ExitStack() as stack:
            stack.enter_context(self.builds)
            stack.callback(self._close_archive)
            if self._host.backend.is_host:
                stack.enter_context(self._stopwatch.leaving_out(self._host.scheduler.timed_s))
            thread = stack.enter_context(ThreadPoolExecutor(1))
            stack.callback(self._closing.set)
            self._run = thread.submit(copy_context().run, self._compile)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def is_done(self) -> bool:
        return self._run.done()

    def finish(self) -> Artifacts:
        """Waits for the compiling to end. Raises `OutOfTime`, `Cancelled`, or a `Rejection` that is already certain."""
        callers = self._callers_stopwatch
        callers.charge(Budget.FREE)
        while not self.is_done:
            if self._stopwatch.phase not in (callers.phase, Phase.STARTING):
                callers.enter(self._stopwatch.phase)
            callers.check()
            wait([self._run], TICK_S)
        callers.take_over(Budget.BUILD, self._stopwatch)
        self._run.result()
        return Artifacts(self._order.submission, self.builds, self._prebuilt, self.archive)

    def check(self) -> None:
        """Raises what `finish` would raise, if the compiling has already failed."""
        if self.is_done:
            self._run.result()

    def _compile(self) -> None:
        """Runs the submission to find its builds, and waits for them.

        On the first run each build is reported as a success at once, so that all the builds can run in parallel.
        """
        started: list[BuildRequest] = []

        def start(request: BuildRequest) -> None:
            self.builds.start(request, self._stopwatch)
            if request not in started:
                started.append(request)

        def build(request: BuildRequest) -> None:
            self.builds.library(request, self._stopwatch)

        self._run_file(start)
        try:
            for request in started:
                build(request)
        except FailedBuild:
            fallbacks.note(
                "precompiled_again", "A build failed, so the file is run again to see whether it catches that."
            )
            self._run_file(build)
        self.builds.finish(self._stopwatch)

    def _run_file(self, build: Callable[[BuildRequest], None]) -> None:
        stopwatch = self._stopwatch
        with (
            self._host.compiler(PRECOMPILER) as sandbox,
        ):
            player = PlayerProcess(sandbox, build, BUILDER_MEMORY_MIB)
            send_if_alive(sandbox, self._order)
            try:
                while not (player.is_over or player.has_artifacts):
                    if player.is_compiling:
                        stopwatch.enter(Phase.BUILDING)
                    stopwatch.charge(Budget.BUILD if player.is_compiling else Budget.PRECOMPILE)
                    player.attend(TICK_S)
                    stopwatch.check()
            except OutOfTime as overrun:
                if overrun.account is not Budget.PRECOMPILE:
                    raise
                fallbacks.note(
                    "precompile_cut", f"Precompiling ran for {overrun.limit_s:g} s, so the player does the rest."
                )
            if rejection := player.reported_failure():
                self._log += [player.failed_build.log if player.failed_build else "", sandbox.finish().output]
                raise rejection
            self._close_archive()
            self.archive = player.take_artifacts()

    def _close_archive(self) -> None:
        if self.archive:
            self.archive.close()
