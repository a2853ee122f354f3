"""The engine's public functions."""

import os
import secrets
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from kerneljudge.build.request import Prebuilt
from kerneljudge.contract import DeviceKind, Environment, Limits, Mode, Phase, Problem, Result, Verdict, load_problem
from kerneljudge.contract.sizes import Sizes, UnusableSizes, mode_for
from kerneljudge.contract.submission import Submission, SubmissionFormat, UnusableSubmission
from kerneljudge.contract.uploads import Source, read_submission
from kerneljudge.pipeline import messages, one_shot
from kerneljudge.pipeline import torch_compile as compiled
from kerneljudge.pipeline.assemble import Findings, assemble
from kerneljudge.pipeline.job import Job
from kerneljudge.pipeline.judgement import run_judgement
from kerneljudge.pipeline.verdicts import Rejection
from kerneljudge.runtime import fallbacks
from kerneljudge.runtime.device_host import open_host
from kerneljudge.runtime.private_paths import keep_private
from kerneljudge.runtime.stopwatch import Budgets, Stopwatch
from kerneljudge.sandbox.usage import memory_kills

_AS_IF_KILLED = (Verdict.COMPILE_ERROR, Verdict.RUNTIME_ERROR, Verdict.MEMORY_LIMIT, Verdict.JUDGE_ERROR)


def judge(
    problem: Problem | str | os.PathLike[str],
    source: Source | Submission,
    *,
    filename: str = "",
    device: DeviceKind | str | None = None,
    mode: Mode | str = Mode.RANKED,
    entry: str | None = None,
    sizes: Sizes | None = None,
    stock_build: bool = False,
    torch_compile: bool | None = None,
    owner: str = "",
    trusted_problem: bool = False,
    on_phase: Callable[[Phase], None] | None = None,
    on_stock_build: Callable[[str], None] | None = None,
    cancel: threading.Event | None = None,
) -> Result:
    """Builds, checks and times one submission. Safe to call from several threads.

    `problem` is a bundled slug, a problem folder or a bare reference file. `source` is the submission's text, its
    bytes, or the `Path` of a file, a folder or a zip archive: a plain string is never taken for a file's name. Text is
    Python, unless `filename` ends in `.cu` or `.cpp`. `device` is `cpu`, `cuda` or `cuda:N`, and by default the first
    GPU if there is one, or the CPU for a `.cpp` file.
    With `sizes`, such as `{"ROWS": 100}`, it runs one case at those, and `ranked` becomes `scratch`.
    `stock_build` compiles extensions against PyTorch's own headers, which is slow and gives the same verdict.
    `on_stock_build` is called, from another thread, with the reason when an extension turns out to need that build.
    `torch_compile` overrides the manifest's setting of that name. The first such comparison takes up to a minute.

    Submissions of one `owner` share the device in all but timing, and different owners take turns on it. So name the
    owner where submissions come from people who must not be able to affect each other. `trusted_problem` vouches that
    the reference does nothing when it is not being called, so that it may stay prepared from one owner to the next.

    Whatever the submission does ends in a verdict. Raises `ProblemError`, `OSError` or `ValueError` for a problem,
    file or option that cannot be read, and `Cancelled` soon after `cancel` is set.
    """
    if not isinstance(problem, Problem):
        if os.path.isdir(problem):
            keep_private(problem)
        problem = load_problem(problem)
    stopwatch = Stopwatch(problem.manifest.limits, on_phase, cancel, on_stock_build)
    job = Job(problem, Mode(mode), device, stopwatch, owner=owner, is_trusted=trusted_problem, stock_build=stock_build)
    if sizes:
        job = replace(job, mode=mode_for(job.mode, sizes), sizes=sizes, is_trusted=False)
    try:
        job.cases()
        submission = source if isinstance(source, Submission) else read_submission(source, filename, entry)
    except (UnusableSubmission, UnusableSizes) as error:
        found = Findings(is_timed=False, rejection=Rejection(Verdict.INVALID, str(error)))
        return assemble(problem, job.mode, found, {})
    if device is None and submission.format is SubmissionFormat.CPP:
        job = replace(job, device=DeviceKind.CPU)
    with fallbacks.new_judgement():
        result = _unless_killed(job, submission)
        if result.time_us and (problem.manifest.torch_compile if torch_compile is None else torch_compile):
            result = compiled.compare(result, job)
        fallbacks.log(f"{result.verdict} on {problem.slug}.", phases_s=result.phases_s)
    return result


def _unless_killed(job: Job, submission: Submission) -> Result:
    """Runs the judgement, and runs it again alone if it failed while the host was out of memory.

    The evidence is Linux's own count of the processes that it killed, since a submission can raise any error it likes.
    """
    kills = memory_kills()
    result = run_judgement(job, submission)
    if result.unsound or result.verdict not in _AS_IF_KILLED or memory_kills() == kills:
        return result
    fallbacks.note("host_memory", messages.JUDGED_ALONE)
    job.stopwatch.budgets = Budgets(job.problem.manifest.limits)
    result = run_judgement(replace(job, is_alone=True), submission)
    return result.model_copy(update={"warnings": [messages.JUDGED_ALONE, *result.warnings]})


def describe_device(device: DeviceKind | str | None = None) -> Environment:
    """Describes the device that `judge` would use. Raises `DeviceUnavailable` if it or the sandbox does not work."""
    return open_host(device).environment


def measure_compiled(
    problem: Problem, device: DeviceKind | str | None = None, cancel: threading.Event | None = None
) -> float | None:
    """Measures the reference under torch.compile in advance, so that no verdict waits for it.

    Returns None on failure.
    """
    job = Job(problem, Mode.RANKED, device, Stopwatch(Limits(), None, cancel), owner=secrets.token_hex())
    return compiled.measure(job).time_us


def prepare(on_part: Callable[[str], None] | None = None) -> Path:
    """Builds now what a judgement would otherwise build on first need, and returns the folder.

    Raises `PrebuildFailed`.
    """
    host = open_host(None)

    def make(part: str) -> None:
        host.prebuilt.get(part, Stopwatch(Limits(), None, None))
        if on_part:
            on_part(part)

    with ThreadPoolExecutor() as pool:
        list(pool.map(make, [*Prebuilt, *host.prebuilding_languages]))
    one_shot.roofline(host, Stopwatch(Limits(), None, None))
    return host.prebuilt.folder
