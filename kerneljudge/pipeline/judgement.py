"""One judgement, from top to bottom: compile the submission, run each case, and assemble the result."""

from kerneljudge.contract import Mode, Phase, Result, Verdict
from kerneljudge.contract.submission import Submission
from kerneljudge.devices.backends import DeviceUnavailable, NoGpu, unusable_gpu
from kerneljudge.pipeline import messages, verdicts
from kerneljudge.pipeline.assemble import Findings, assemble
from kerneljudge.pipeline.cases import prepare_case, run_case
from kerneljudge.pipeline.compilation import Compilation
from kerneljudge.pipeline.disassembly import read_kernels
from kerneljudge.pipeline.job import CaseOutcome, Job, task_of
from kerneljudge.pipeline.one_shot import roofline
from kerneljudge.pipeline.tool_runs import ToolRuns
from kerneljudge.pipeline.verdicts import Rejection
from kerneljudge.protocol import Task
from kerneljudge.runtime.device_host import DeviceHost, open_host
from kerneljudge.runtime.prebuilt import PrebuildFailed
from kerneljudge.runtime.stopwatch import Budget, OutOfTime
from kerneljudge.sandbox import SandboxError


def run_judgement(job: Job, submission: Submission) -> Result:
    """Judges one submission. Whatever the submission does ends in a verdict. Raises only `Cancelled`."""
    found = Findings(is_timed=job.mode in (Mode.RANKED, Mode.SCRATCH), sizes=job.sizes, submission=submission)
    try:
        _run_stages(job, submission, found)
    except Rejection as rejection:
        found.rejection = rejection
    except OutOfTime as overrun:
        found.rejection = verdicts.out_of_time(overrun, job.stopwatch.phase)
    except NoGpu as error:
        found.rejection = Rejection(Verdict.UNSUPPORTED, str(error))
    except PrebuildFailed as error:
        found.rejection = verdicts.judge_error(f"The judge's allocator does not build: {str(error)[:1000]}")
    except (DeviceUnavailable, SandboxError, OSError) as error:
        found.rejection = verdicts.judge_error(str(error))
    return assemble(job.problem, job.mode, found, job.stopwatch.phases_s())


def _run_stages(job: Job, submission: Submission, found: Findings) -> None:
    stopwatch = job.stopwatch
    stopwatch.enter(Phase.STARTING)
    host = open_host(job.device)
    host.heap(stopwatch)  # The allocator is built here on first need, so that the device is not held meanwhile.
    found.environment = host.environment
    if not host.is_confined:
        found.warnings.append(messages.UNCONFINED)
    if job.device is None and (unusable := unusable_gpu()):
        found.warnings.append(unusable)
    if found.is_timed and host.facts.is_under_mps:
        found.stop_timing(messages.UNDER_MPS)

    # With sizes that a user chose, the referee must not hold the device for longer than a submission may.
    if job.sizes:
        stopwatch.budgets.limit(Budget.JUDGE, to=Budget.RUN)
    cases = job.cases()
    tasks = [task_of(job.problem, case, host.kind) for case in cases]
    with Compilation(
        host,
        submission,
        tasks[0],
        stopwatch,
        log=found.log,
        warnings=found.warnings,
        stock_only=job.stock_build,
        with_line_info=job.mode is Mode.SANITIZE,
    ) as compilation:
        try:
            if host.scheduler.is_idle and not (job.is_alone or job.sizes):
                with stopwatch.watching(compilation.check):
                    prepare_case(job, host, cases[0], tasks[0], is_timed=found.is_timed and cases[0].timed)
            artifacts = compilation.finish()
            tools = ToolRuns(job, host, artifacts, found.warnings)
            for case, task in zip(cases, tasks, strict=True):
                if case.hidden:
                    _note_kernels(job, host, compilation, found)
                    compilation.builds.leave_no_trace()
                outcome = run_case(job, host, case, task, artifacts, is_timed=found.is_timed and case.timed)
                found.outcomes.append(outcome)
                if not case.hidden:
                    found.build_s, found.run_s = stopwatch.budgets.spent_s[Budget.BUILD], stopwatch.budgets.run_s
                    _use_tools(job, tools, task, outcome, found)
                if outcome.rejection:
                    return
                if outcome.is_interpreted and found.is_timed:
                    found.stop_timing(messages.INTERPRETED)
        finally:
            found.builds = compilation.builds.done
            _note_kernels(job, host, compilation, found)

    if found.is_timed:
        found.roofline = roofline(host, stopwatch)


def _use_tools(job: Job, tools: ToolRuns, task: Task, outcome: CaseOutcome, found: Findings) -> None:
    """Runs the sanitizer on each shown case, or Nsight Compute on the first timed case that passed, as the
    mode asks.
    """
    if job.mode is Mode.SANITIZE:
        outcome.rejection = tools.sanitize(outcome.case, task, outcome.rejection)
    elif job.mode is Mode.PROFILE and outcome.case.timed and not outcome.rejection and found.profiled is None:
        found.profiled = tools.profile(task)


def _note_kernels(job: Job, host: DeviceHost, compilation: Compilation, found: Findings) -> None:
    """Disassembles the kernels once in profile mode: before the first hidden case, or else at the end."""
    if job.mode is Mode.PROFILE and found.compiled_kernels is None and compilation.is_done:
        found.compiled_kernels = read_kernels(host, compilation, job.stopwatch, found.warnings)
