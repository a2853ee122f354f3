"""The reference's time under torch.compile. It is judged as any submission is, once for a version and a device."""

from contextlib import suppress

from kerneljudge.contract import Frozen, Mode, Problem, Result, Verdict
from kerneljudge.supervisor import figures
from kerneljudge.supervisor.judgement import Judgement
from kerneljudge.supervisor.lock import host_lock
from kerneljudge.supervisor.station import Station
from kerneljudge.supervisor.stopwatch import Stopwatch

_SOURCE = """
class ModelNew(Model):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.compile(dynamic=False)
"""
_COMPILING_S = 240  # for one case, with the device held


class Compiled(Frozen):
    time_us: float | None
    message: str


class _Passing(Exception):
    """A fault that may not recur, and so is not kept."""


def compare(result: Result, problem: Problem, station: Station, stopwatch: Stopwatch) -> Result:
    found = measure(problem, station, stopwatch)
    changes: dict[str, object] = {"phases_s": stopwatch.phases_s()}
    if found.time_us and result.time_us and result.metrics:
        added = {"compiled_us": found.time_us, "speedup_over_compiled": found.time_us / result.time_us}
        changes["metrics"] = result.metrics.model_copy(update=added)
    else:
        changes["warnings"] = [*result.warnings, f"The reference has no time under torch.compile. {found.message}"]
    return result.model_copy(update=changes)


def measure(problem: Problem, station: Station, stopwatch: Stopwatch) -> Compiled:
    manifest = problem.manifest
    timed = tuple(case for case in manifest.cases if case.timed)
    limits = manifest.limits.model_copy(update={"build_s": _COMPILING_S * len(timed)})
    eased = manifest.model_copy(update={"limits": limits, "cases": timed, "needs_custom_kernel": False})

    def run() -> Compiled:
        own = Stopwatch(limits, None, stopwatch.cancel)
        judgement = Judgement(problem.model_copy(update={"manifest": eased}), Mode.RANKED, own, stock_build=False)
        with host_lock(own, alone=False):
            result = judgement.run(_SOURCE, None, station.kind)
        if result.verdict is Verdict.JUDGE_ERROR:
            raise _Passing
        return Compiled(time_us=result.time_us, message=f"It got {result.verdict}: {result.message[:300]}")

    with suppress(_Passing, OSError):
        return figures.once(Compiled, f"torch.compile {problem.version}", station.environment, stopwatch, run)
    return Compiled(time_us=None, message="The judge failed to measure it, and will try again.")
