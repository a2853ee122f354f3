"""Times the reference under torch.compile by judging it as a submission, once for each version and device."""

from dataclasses import replace

from kerneljudge.contract import Frozen, Mode, Result, Verdict
from kerneljudge.contract.messages import Message
from kerneljudge.contract.submission import Submission
from kerneljudge.pipeline.job import Job
from kerneljudge.pipeline.judgement import run_judgement
from kerneljudge.runtime import device_cache, fallbacks
from kerneljudge.runtime.device_host import open_host
from kerneljudge.runtime.stopwatch import Stopwatch

_SOURCE = """
class ModelNew(Model):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.compile(dynamic=False)
"""
_COMPILING_S = 240  # This is the limit for each case.


class Compiled(Frozen):
    time_us: float | None
    message: str


class _Passing(Exception):
    """A fault of the judge that may not recur, and so is not cached."""


def compare(result: Result, job: Job) -> Result:
    found = measure(job)
    changes: dict[str, object] = {"phases_s": job.stopwatch.phases_s()}
    if found.time_us and result.time_us and result.metrics:
        added = {"compiled_us": found.time_us, "speedup_over_compiled": found.time_us / result.time_us}
        changes["metrics"] = result.metrics.model_copy(update=added)
    else:
        changes["warnings"] = [*result.warnings, Message("no_compiled_time", reason=found.message)]
    return result.model_copy(update=changes)


def measure(job: Job) -> Compiled:
    problem = job.problem
    manifest = problem.manifest
    timed = tuple(case for case in manifest.cases if case.timed)
    limits = manifest.limits.model_copy(update={"build_s": _COMPILING_S * len(timed)})
    eased = manifest.model_copy(update={"limits": limits, "cases": timed, "needs_custom_kernel": False})

    def run() -> Compiled:
        own = replace(
            job,
            problem=problem.model_copy(update={"manifest": eased}),
            mode=Mode.RANKED,
            stopwatch=Stopwatch(limits, None, job.stopwatch.cancel),
        )
        result = run_judgement(own, Submission.from_upload(_SOURCE))
        if result.verdict is Verdict.JUDGE_ERROR:
            raise _Passing(result.message)
        return Compiled(time_us=result.time_us, message=f"It got {result.verdict}: {result.message[:300]}")

    try:
        environment = open_host(job.device).environment
        return device_cache.once(Compiled, f"torch.compile {problem.version}", environment, job.stopwatch, run)
    except (_Passing, OSError) as error:
        fallbacks.note("no_compiled_time", f"The reference was not timed under torch.compile: {error!r}")
    return Compiled(time_us=None, message="The judge failed to measure it, and will try again.")
