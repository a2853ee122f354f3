"""Runs one case on the device, and tries again, with other settings, after an attempt that decided nothing."""

from dataclasses import replace

from kerneljudge.contract import Case, Verdict
from kerneljudge.pipeline import messages, verdicts
from kerneljudge.pipeline.case_run import CaseAttempt, CaseRun
from kerneljudge.pipeline.compilation import Artifacts
from kerneljudge.pipeline.job import CaseOutcome, Job, Setback
from kerneljudge.protocol import Task
from kerneljudge.runtime import fallbacks
from kerneljudge.runtime.audits import AuditRecord
from kerneljudge.runtime.device_host import DeviceHost

_LONGEST_COMPILING_S = 90  # The longest that a submission may compile on the device while others wait for it.


def prepare_case(job: Job, host: DeviceHost, case: Case, task: Task, *, is_timed: bool) -> None:
    """Gets the case's referee, baseline and player ready.

    A failure is ignored here, since `run_case` meets it again.
    """
    _run(job, host, case, task, None, is_timed=is_timed)


def run_case(
    job: Job, host: DeviceHost, case: Case, task: Task, artifacts: Artifacts, *, is_timed: bool
) -> CaseOutcome:
    outcome = _run(job, host, case, task, artifacts, is_timed=is_timed)
    if job.sizes and outcome.rejection and outcome.rejection.verdict is Verdict.JUDGE_ERROR:
        outcome.rejection = verdicts.unusable_sizes(outcome.rejection)
    if case.ranges(task.device):
        outcome.log.insert(0, f"Case {case.name!r} was given the sizes {task.sizes}.")
    return outcome


def _run(
    job: Job, host: DeviceHost, case: Case, task: Task, artifacts: Artifacts | None, *, is_timed: bool
) -> CaseOutcome:
    audit = AuditRecord(task, host.environment)
    attempt = CaseAttempt(is_timed=is_timed, is_alone=job.is_alone)
    while True:
        known = audit.read()
        if known.flaw:
            return CaseOutcome(case, rejection=verdicts.unsound(known.flaw))
        run = CaseRun(job, host, case, task, audit, attempt.given(known))
        outcome = run.play(artifacts)
        if run.setback is None:
            if attempt.is_alone and outcome.rejection and not job.is_alone:
                outcome.warnings.append(messages.JUDGED_ON_EMPTY_DEVICE)
            return outcome
        cause = f" {outcome.rejection.message[:300]!r}" if outcome.rejection and not case.hidden else ""
        fallbacks.note(run.setback.name.lower(), run.setback.value + cause)
        attempt = _after(attempt, run.setback, run.broken_by)


def _after(attempt: CaseAttempt, setback: Setback, family: str | None) -> CaseAttempt:
    """Returns the settings of the attempt after a setback.

    Each change rules its setback out, except for compiling, which can recur until the limit on build time ends it.
    An outdated attempt needs no change, since every attempt starts from the audit's record.
    """
    match setback:
        case Setback.FAMILY:
            return replace(attempt, dropped=(*attempt.dropped, str(family)))
        case Setback.OUTDATED:
            return attempt
        case Setback.BASELINE_CAPTURE:
            return replace(attempt, may_capture_baseline=False)
        case Setback.CAPTURE:
            return replace(attempt, may_capture=False)
        case Setback.NEIGHBOURS:
            return replace(attempt, is_alone=True)
        case Setback.COMPILING:
            return replace(attempt, compiling_s=min(3 * attempt.compiling_s, _LONGEST_COMPILING_S))
