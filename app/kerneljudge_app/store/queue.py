"""The queue of jobs. A worker holds a job by a lease and an attempt number, and may write only for that attempt.

Each change of state is one conditional UPDATE, so that two workers, or a worker and a sweeper, cannot both win.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any

from sqlalchemy import ColumnElement, bindparam, case, func, insert, literal, or_, select, true, tuple_, update
from sqlalchemy.orm import Session, aliased
from sqlalchemy.sql.dml import ReturningUpdate

from kerneljudge.contract import CheckReport, DeviceKind, Environment, Mode, Package, Phase, Problem, Result, Verdict
from kerneljudge.contract.messages import Message
from kerneljudge.contract.result import CLOCK_VERSION
from kerneljudge.contract.service import FINAL_STATES, State
from kerneljudge.contract.sizes import Sizes
from kerneljudge.contract.submission import Submission as Code
from kerneljudge.contract.submission import SubmissionFormat
from kerneljudge.languages import needed_by
from kerneljudge_app.store import batch_tallies, disturbances, problems, rejudge_previews, results, usage
from kerneljudge_app.store.database import Now
from kerneljudge_app.store.devices import Avoided, has_gpu
from kerneljudge_app.store.models import Job, JobKind, Priority
from kerneljudge_app.store.usage import NO_BUDGETS, Budgets

ORDER = (Job.priority, Job.turn, Job.id)
_NOTHING = Avoided()
_MOST_PASSED_OVER = 200  # One claim passes over at most this many jobs, since it holds SQLite's write lock meanwhile.
_UNHELD = {"lease_ends_s": None, "phase": None, "why_stock": None}

# Users take turns. A new job gets the turn after its user's last waiting job or, if they have none, the turn that is
# being served.
_TURNS = select(Job.turn).where(Job.state == State.QUEUED, Job.priority == bindparam("urgency")).limit(1)
# This is the turn that is being served. Waiting jobs with an earlier turn are held up by a budget or an absent device,
# so they are ignored.
_SERVED = (
    select(func.coalesce(func.min(Job.turn), 0))
    .where(Job.state == State.RUNNING, Job.priority == bindparam("urgency"))
    .where(Job.device.is_not_distinct_from(bindparam("on")))
    .correlate(None)
    .scalar_subquery()
)
_NEXT_TURN = func.coalesce(
    _TURNS.where(Job.user_id == bindparam("user")).order_by(Job.turn.desc()).scalar_subquery() + 1,
    _TURNS.where(Job.turn >= _SERVED).order_by(Job.turn).scalar_subquery(),
    _SERVED,
)
_ENQUEUE = (
    insert(Job)
    .values(submission_id=bindparam("submission"), version_id=bindparam("version"), device=bindparam("on"))
    .values(user_id=bindparam("user"), priority=bindparam("urgency"), turn=_NEXT_TURN, batch_id=bindparam("batch"))
    .inline()
)
_RENEW = (
    update(Job)
    .where(Job.id == bindparam("job"), Job.attempt == bindparam("nth"), Job.state == State.RUNNING)
    .values(lease_ends_s=Now() + bindparam("lease_s"), phase=bindparam("now_in"), why_stock=bindparam("why"))
)


@dataclass(frozen=True)
class Lease:
    job_id: int
    attempt: int
    follows_a_loss: bool = False  # Whether a worker died during an earlier attempt, perhaps because of this job.


@dataclass(frozen=True)
class Claim:
    lease: Lease
    submission_id: str
    problem: Problem
    code: Code
    mode: Mode
    device: DeviceKind
    owner: str  # Whose code it is. Only submissions of one owner may share a device.
    is_organizers_problem: bool = False  # It is false for a reference that came with a batch.
    sizes: Sizes | None = None


@dataclass(frozen=True)
class CheckClaim:
    lease: Lease
    package: Package
    device: DeviceKind


def enqueue(
    session: Session, submission_id: int, version_id: int, user_id: int, device: str | None, batch_id: int | None
) -> None:
    priority = Priority.BATCH if batch_id else Priority.INTERACTIVE
    given = {"submission": submission_id, "version": version_id, "on": device, "user": user_id, "urgency": priority}
    session.connection().execute(_ENQUEUE, given | {"batch": batch_id})


def position(session: Session, job: Job) -> int:
    """Returns the job's position, from 1, among the waiting jobs that compete with it for a device."""
    is_ahead = tuple_(*ORDER) < tuple_(literal(job.priority), literal(job.turn), literal(job.id))
    competes = Job.device.is_(None) | (Job.device == job.device) if job.device else true()
    ahead = select(func.count()).where(Job.state == State.QUEUED, disturbances.IS_DUE, is_ahead, competes)
    return 1 + (session.scalar(ahead) or 0)


def waiting(session: Session) -> dict[Priority, int]:
    rows = select(Job.priority, func.count()).where(Job.state == State.QUEUED).group_by(Job.priority)
    return dict.fromkeys(Priority, 0) | {Priority(each): count for each, count in session.execute(rows)}


def count_startable(session: Session, budgets: Budgets) -> Counter[str]:
    """Counts the jobs that a worker could claim now, by the kind or model of device that they would go to."""
    default = DeviceKind.CUDA if session.scalar(select(has_gpu())) else DeviceKind.CPU
    rows = session.execute(select(Job.device, func.count()).where(_may_start(budgets)).group_by(Job.device))
    counts = Counter[str]()
    for device, count in rows:
        counts[device or default.value] += count
    return counts


def oldest_waiting(session: Session) -> datetime | None:
    return session.scalar(select(func.min(Job.created_at)).where(Job.state == State.QUEUED))


def unfinished(session: Session, limit: int) -> Sequence[Job]:
    """Returns the running jobs, and then up to `limit` waiting jobs, in the order of the queue."""
    running, waiting = (select(Job).filter_by(state=state).order_by(*ORDER) for state in (State.RUNNING, State.QUEUED))
    return [*session.scalars(running), *session.scalars(waiting.limit(limit))]


def cancel(session: Session, which: ColumnElement[bool]) -> int:
    """Cancels the unfinished jobs among `which`, and returns how many. A worker finds out at its next heartbeat."""
    # The update leaves `lease_ends_s` in place, since it tells which jobs were running.
    running_s = case((Job.lease_ends_s.is_not(None), Now() - Job.started_s))
    unfinished = (
        update(Job)
        .where(which, Job.state.not_in(FINAL_STATES))
        .values(state=State.CANCELLED, phase=None, why_stock=None)
    )
    links = (Job.user_id, Job.batch_id, Job.rejudge_id, Job.submission_id, Job.is_current)
    stopped = session.execute(unfinished.returning(*links, running_s.label("seconds"))).all()
    for job in stopped:  # The time used is charged, or cancelling would be a way round the budget.
        usage.charge(session, job.user_id, job.seconds)
    batch_tallies.count(session, [(job.batch_id, None) for job in stopped if job.batch_id])
    rejudge_previews.after_cancelling(
        session,
        [job.rejudge_id for job in stopped if job.rejudge_id],
        [job.submission_id for job in stopped if job.submission_id and job.is_current],
    )
    return len(stopped)


def claim(
    session: Session,
    worker: str,
    devices: Sequence[Environment],
    lease_s: float,
    budgets: Budgets = NO_BUDGETS,
    *,
    for_newcomer: bool = False,
    avoided: Avoided = _NOTHING,
) -> Claim | CheckClaim | None:
    """Leases the most urgent job that one of `devices` can run.

    A job that names no device goes to a GPU if any worker has one. With `for_newcomer`, only the job of a user who has
    none running is taken.
    """
    by_name = {name: each.device for each in devices for name in (each.device.value, each.device_name)}
    is_gpu = DeviceKind.CUDA in by_name.values()
    claiming = _claiming(worker, tuple(by_name), lease_s, budgets, avoided, is_gpu=is_gpu, for_newcomer=for_newcomer)
    default = DeviceKind.CUDA if is_gpu else DeviceKind.CPU
    for _ in range(_MOST_PASSED_OVER):
        job = session.scalar(claiming)
        if job is None or not _pass_over(session, job, avoided.known, avoided.on(job.device or default)):
            break
    else:
        return None
    if job is None:
        return None
    lease, submission = Lease(job.id, job.attempt, job.was_lost), job.submission
    device = by_name[job.device] if job.device else default
    if submission is None:
        return CheckClaim(lease, job.version.package, device)
    return Claim(
        lease=lease,
        submission_id=submission.public_id,
        problem=job.version.problem,
        code=submission.code,
        mode=submission.mode,
        sizes=submission.sizes,
        device=device,
        owner=f"user {submission.user_id}",
        is_organizers_problem=not job.version.is_inline,
    )


def _pass_over(session: Session, job: Job, known: Sequence[str], avoided: Sequence[str]) -> bool:
    """Returns a job to the queue if it needs an avoided language, and says whether it did.

    The job's languages are stored, so that later claims can skip it without reading its source.
    """
    if not avoided:
        return False
    if job.submission:
        files = [job.submission.code]
    else:
        files = [
            Code(source=each.source, format=SubmissionFormat.of(each.path)) for each in job.version.package.examples
        ]
    needed = needed_by(Code(source=""), known).union(*(needed_by(code, known) for code in files))
    if needed.isdisjoint(avoided):
        return False
    noted = {"languages": f" {' '.join(sorted(needed))} ", "attempt": job.attempt - 1, "worker": None}
    _change(session, Job.id == job.id, state=State.QUEUED, **noted, **_UNHELD)
    return True


@lru_cache  # The statement is cached because an idle worker asks up to ten times a second.
def _claiming(
    worker: str,
    names: tuple[str, ...],
    lease_s: float,
    budgets: Budgets,
    avoided: Avoided,
    *,
    is_gpu: bool,
    for_newcomer: bool,
) -> ReturningUpdate[Job]:
    fits = or_(Job.device.in_(names), Job.device.is_(None) & (true() if is_gpu else ~has_gpu()))
    asked = func.coalesce(Job.device, (DeviceKind.CUDA if is_gpu else DeviceKind.CPU).value)
    for device, language in sorted(avoided.by_device):
        fits &= (asked != device) | ~func.coalesce(Job.languages, "").contains(f" {language} ", autoescape=True)
    if for_newcomer:
        other = aliased(Job)
        busy = select(other.user_id).where(other.state == State.RUNNING, other.user_id.is_not(None))
        fits &= Job.user_id.is_not(None) & Job.user_id.not_in(busy)
    first = select(Job.id).where(_may_start(budgets), fits).order_by(*ORDER).limit(1)
    return (
        update(Job)
        .where(Job.id == first.with_for_update(skip_locked=True).scalar_subquery(), Job.state == State.QUEUED)
        .values(
            state=State.RUNNING, attempt=Job.attempt + 1, worker=worker, started_s=Now(), lease_ends_s=Now() + lease_s
        )
        .returning(Job)
    )


def _may_start(budgets: Budgets) -> ColumnElement[bool]:
    return (Job.state == State.QUEUED) & disturbances.IS_DUE & usage.may_run(budgets)


def renew(
    session: Session, lease: Lease, lease_s: float, phase: Phase | None = None, why_stock: str | None = None
) -> bool:
    """Extends a lease. Returns False if the job no longer belongs to this attempt, which should then stop."""
    given = {"job": lease.job_id, "nth": lease.attempt, "lease_s": lease_s, "now_in": phase, "why": why_stock}
    return bool(session.connection().execute(_RENEW, given).rowcount)


def release(session: Session, lease: Lease) -> None:
    """Returns a job to the queue, as a worker does when it shuts down. That does not count as a failed attempt."""
    _change(session, _holds(lease), state=State.QUEUED, **_UNHELD)


def finish(
    session: Session, lease: Lease, result: Result | CheckReport, max_attempts: int, confirmations: int = 0
) -> bool:
    """Stores the result, or queues the job again after a fault of the judge or a disturbed time.

    Returns False if the lease was lost. `confirmations` is how many more times a file is judged before its time may
    improve its user's place.
    """
    if isinstance(result, Result) and result.is_disturbed:
        if (job := session.scalar(select(Job).where(_holds(lease)))) is None:
            return False
        if job.disturbances < disturbances.MAX_RETRIES:
            later = disturbances.postponement(job.disturbances, result)
            return _change(session, _holds(lease), state=State.QUEUED, **later, **_UNHELD) is not None
        # A repeat or a rejudge ends as a judge error, which leaves the submission's own result in place.
        if job.kind is not JobKind.SUBMISSION:
            gave_up = fault(job.version.problem, result.mode, "The time was disturbed on every try")
            return _finish(session, _holds(lease), gave_up, 0, confirmations)
    return _finish(session, _holds(lease), result, max_attempts, confirmations)


def sweep(session: Session, max_attempts: int) -> int:
    """Treats each expired lease as a fault of the judge. Returns how many there were."""
    has_expired = (Job.state == State.RUNNING) & (Job.lease_ends_s < Now())
    swept = 0
    for job in session.scalars(select(Job).where(has_expired).order_by(Job.id)).all():
        result = fault(
            job.version.problem, job.submission.mode if job.submission else None, "The worker stopped answering"
        )
        lease = Lease(job.id, job.attempt)
        if _change(session, _holds(lease) & has_expired, was_lost=True):
            swept += _finish(session, _holds(lease), result, max_attempts)
    return swept


def fault(problem: Problem, mode: Mode | None, cause: str) -> Result | CheckReport:
    """Returns the result of a job that the judge failed. A `mode` of None means that the job is a problem's check."""
    if mode is None:
        return CheckReport(problem=problem.slug, problem_version=problem.version, judge_error=f"{cause}.")
    return Result(
        verdict=Verdict.JUDGE_ERROR,
        message=Message("judge_fault", cause=cause),
        problem=problem.slug,
        problem_version=problem.version,
        mode=mode,
        clock_version=CLOCK_VERSION,
    )


def is_fault(result: Result | CheckReport) -> bool:
    """Returns whether the judge may be to blame, so that another attempt could succeed.

    An unsound problem could not.
    """
    return _is_judge_error(result) and not (isinstance(result, Result) and result.unsound)


def _is_judge_error(result: Result | CheckReport) -> bool:
    return result.verdict is Verdict.JUDGE_ERROR if isinstance(result, Result) else bool(result.judge_error)


def _finish(
    session: Session,
    condition: ColumnElement[bool],
    result: Result | CheckReport,
    max_attempts: int,
    confirmations: int = 0,
) -> bool:
    failed = is_fault(result)
    failures = Job.failures + int(failed)
    ending = {"failures": failures, **_UNHELD}
    again = _change(session, condition & (failures < max_attempts), state=State.QUEUED, **ending) if failed else None
    if (job := again or _change(session, condition, state=State.DONE, disturbed_body=None, **ending)) is None:
        return False
    if not again and isinstance(result, Result):
        results.store(session, job, result, confirmations)
    elif not again and isinstance(result, CheckReport):
        problems.conclude(session, job.version, result)
    if job.user_id and _is_charged(job, result):
        seconds = result.device_s if isinstance(result, Result) else session.scalar(select(Now() - job.started_s))
        usage.charge(session, job.user_id, seconds)
    if job.batch_id and not again and isinstance(result, Result):
        batch_tallies.count(session, [(job.batch_id, result)])
    if not again and isinstance(result, Result):
        rejudge_previews.after_result(session, job, result.verdict)
    return True


def _is_charged(job: Job, result: Result | CheckReport) -> bool:
    """Returns whether a job uses up its user's budget.

    A disturbed attempt is free. So is a judge error, unless the user sent the reference, which is then its likely
    cause.
    """
    if isinstance(result, Result) and result.is_disturbed:
        return False
    return job.version.is_inline or not _is_judge_error(result)


def _holds(lease: Lease) -> ColumnElement[bool]:
    return (Job.id == lease.job_id) & (Job.attempt == lease.attempt) & (Job.state == State.RUNNING)


def _change(session: Session, condition: ColumnElement[bool], **values: Any) -> Job | None:
    return session.scalar(update(Job).where(condition).values(**values).returning(Job))
