"""The engine's public functions."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from kerneljudge.build.request import Prebuilt
from kerneljudge.contract import (
    MAX_SOURCE_BYTES,
    DeviceKind,
    Environment,
    Limits,
    Mode,
    Phase,
    Problem,
    Result,
    Verdict,
    load_problem,
)
from kerneljudge.supervisor import advice, compiled, errands, host
from kerneljudge.supervisor.judgement import Judgement
from kerneljudge.supervisor.lock import host_lock
from kerneljudge.supervisor.privacy import keep_private
from kerneljudge.supervisor.spares import spare_of
from kerneljudge.supervisor.station import DeviceUnavailable, open_station
from kerneljudge.supervisor.stopwatch import Stopwatch

_AS_IF_KILLED = (Verdict.COMPILE_ERROR, Verdict.RUNTIME_ERROR, Verdict.MEMORY_LIMIT, Verdict.JUDGE_ERROR)
_AS_IF_CROWDED = (Verdict.MEMORY_LIMIT, Verdict.JUDGE_ERROR)


def judge(
    problem: Problem | str | os.PathLike[str],
    source: str | bytes | os.PathLike[str],
    *,
    device: DeviceKind | str | None = None,
    mode: Mode | str = Mode.RANKED,
    entry: str | None = None,
    stock_build: bool = False,
    torch_compile: bool | None = None,
    trusted_problem: bool = False,
    on_phase: Callable[[Phase], None] | None = None,
    cancel: threading.Event | None = None,
) -> Result:
    """Builds, checks and times one submission. Safe to call from several threads.

    `problem` is a bundled slug, a problem folder or a bare reference file. `source` is the submission's text, its
    bytes, or a `Path`: a plain string is never taken for a file's name. `device` defaults to the GPU if there is one.
    `stock_build` compiles extensions against PyTorch's own headers, which is slow and gives the same verdict.
    `torch_compile` overrides the manifest's setting of that name. The first such comparison takes up to a minute.
    `trusted_problem` vouches that the reference does nothing when it is not being called. Judgements that wait for a
    GPU then set it up together, and are done sooner; a cancelled one may first have to wait for another's turn to end.

    Whatever the submission does ends in a verdict. Raises `ProblemError`, `OSError` or `ValueError` for a problem,
    file or option that cannot be read, and `Cancelled` soon after `cancel` is set.
    """
    if isinstance(source, os.PathLike):
        with open(source, "rb") as file:
            source = file.read(MAX_SOURCE_BYTES + 1)
    if not isinstance(problem, Problem):
        if os.path.isdir(problem):
            keep_private(problem)
        problem = load_problem(problem)
    stopwatch = Stopwatch(problem.manifest.limits, on_phase, cancel)
    mode, kind, kills = Mode(mode), device_kind(device), host.memory_kills()
    new_judgement = partial(Judgement, problem, mode, stopwatch, stock_build=stock_build)

    def judge_again(why: str, *, alone: bool) -> Result:
        stopwatch.start_again()
        with host_lock(stopwatch, alone=alone):
            again = new_judgement().run(source, entry, kind)
        return again.model_copy(update={"warnings": [why, *again.warnings]})

    with host_lock(stopwatch, alone=False):
        result = (first := new_judgement(may_share=trusted_problem)).run(source, entry, kind)
    if result.unsound:
        return result
    # The kernel's count is the evidence, since a submission can raise any error that it likes.
    if result.verdict in _AS_IF_KILLED and host.memory_kills() != kills:
        result = judge_again(advice.JUDGED_ALONE, alone=True)
    elif result.verdict in _AS_IF_CROWDED and first.has_shared:
        result = judge_again(advice.JUDGED_ON_EMPTY_DEVICE, alone=False)
    wants_compiled = problem.manifest.torch_compile if torch_compile is None else torch_compile
    return (
        compiled.compare(result, problem, open_station(kind), stopwatch)
        if wants_compiled and result.time_us
        else result
    )


def describe_device(device: DeviceKind | str | None = None) -> Environment:
    """What `judge` would run on. Raises `DeviceUnavailable` if the device or the sandbox does not work."""
    return open_station(device_kind(device)).environment


def measure_compiled(
    problem: Problem, device: DeviceKind | str | None = None, cancel: threading.Event | None = None
) -> float | None:
    """The reference's time under torch.compile, measured ahead so that no verdict waits for it. None if that fails."""
    return compiled.measure(problem, open_station(device_kind(device)), Stopwatch(Limits(), None, cancel)).time_us


def stand_ready(device: DeviceKind | str | None = None) -> None:
    """Starts the next judgement's referee and player now, if the device is an idle GPU with memory to spare."""
    with suppress(DeviceUnavailable):  # a judgement will say why
        if (station := open_station(device_kind(device))).seats > 1:
            spare_of(station).make()


def prepare(on_part: Callable[[str], None] | None = None) -> Path:
    """Builds what judgements would build on first need, and returns its folder. Raises `PrebuildFailed`."""
    station = open_station(None)

    def make(part: str) -> None:
        station.prebuilt.get(part, Stopwatch(Limits(), None, None))
        if on_part:
            on_part(part)

    with ThreadPoolExecutor() as pool:
        list(pool.map(make, [*Prebuilt, *station.prebuilding_languages]))
    errands.roofline(station, Stopwatch(Limits(), None, None))
    return station.prebuilt.folder


def device_kind(device: DeviceKind | str | None) -> DeviceKind | None:
    return None if device is None else DeviceKind(device)
