"""Has a submission's compiling done without the device. A rehearsal that goes wrong costs nothing."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import BinaryIO, Self

from kerneljudge.build.request import BuildRequest
from kerneljudge.contract import Phase
from kerneljudge.protocol import Entrant, Rehearse, Task
from kerneljudge.sandbox import ChannelClosed
from kerneljudge.supervisor.builds import Builds, FailedBuild
from kerneljudge.supervisor.players import Player
from kerneljudge.supervisor.station import BUILDER_MEMORY_MIB, REHEARSER, Station
from kerneljudge.supervisor.stopwatch import TICK_S, Account, OutOfTime, Stopwatch


class Rehearsal:
    """Runs on a thread of its own while its `with` block lasts, beside what `stopwatch` is timing."""

    def __init__(
        self, station: Station, builds: Builds, stopwatch: Stopwatch, task: Task, entrant: Entrant, log: list[str]
    ) -> None:
        self._station, self._builds, self._log = station, builds, log
        self._order = Rehearse(task=task, entrant=entrant, capability=station.facts.capability)
        self._triton_cache: BinaryIO | None = None
        self._closing, self._thread = threading.Event(), ThreadPoolExecutor(1)
        self._outer, self._stopwatch = stopwatch, Stopwatch(task.manifest.limits, None, self._closing)

    def __enter__(self) -> Self:
        self._run = self._thread.submit(self._rehearse)
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.shutdown()
        self._close_cache()

    @property
    def is_done(self) -> bool:
        return self._run.done()

    def finish(self) -> BinaryIO | None:
        """Waits, and returns Triton's cache, if any. Raises a `Rejection` that is already certain."""
        self._outer.charge(Account.FREE)
        while not self.is_done:
            if self._stopwatch.phase not in (self._outer.phase, Phase.STARTING):
                self._outer.enter(self._stopwatch.phase)
            self._outer.check()
            wait([self._run], TICK_S)
        self._outer.take_over(Account.BUILD, self._stopwatch)
        self._run.result()
        return self._triton_cache

    def check(self) -> None:
        """Raises what `finish` would, if that is known by now."""
        if self.is_done:
            self._run.result()

    def _rehearse(self) -> None:
        """The file is first told at once that each build worked, so that all of them can run together."""
        started: list[BuildRequest] = []

        def start(request: BuildRequest) -> None:
            self._builds.start(request, self._stopwatch)
            if request not in started:
                started.append(request)

        def build(request: BuildRequest) -> None:
            self._builds.library(request, self._stopwatch)

        self._run_file(start)
        try:
            for request in started:
                build(request)
        except FailedBuild:
            self._run_file(build)
        self._builds.finish(self._stopwatch)

    def _run_file(self, build: Callable[[BuildRequest], None]) -> None:
        stopwatch = self._stopwatch
        with self._station.launch(REHEARSER, with_device=False, memory_mib=BUILDER_MEMORY_MIB) as sandbox:
            player = Player(sandbox, build, BUILDER_MEMORY_MIB)
            with suppress(ChannelClosed):
                sandbox.channel.send(self._order)
            try:
                while not (player.is_over or player.has_triton_cache):
                    if player.is_compiling:
                        stopwatch.enter(Phase.BUILDING)
                    stopwatch.charge(Account.BUILD if player.is_compiling else Account.REHEARSAL)
                    player.attend(TICK_S)
                    stopwatch.check()
            except OutOfTime as overrun:
                if overrun.account is not Account.REHEARSAL:
                    raise
            if rejection := player.reported_failure():
                self._log += [player.failed_build.log if player.failed_build else "", sandbox.finish().output]
                raise rejection
            self._close_cache()
            self._triton_cache = player.take_triton_cache()

    def _close_cache(self) -> None:
        if self._triton_cache:
            self._triton_cache.close()
