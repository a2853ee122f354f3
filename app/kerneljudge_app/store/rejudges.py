"""Judges a problem's ranked submissions again. The new results count only once the rejudge is applied."""

from collections import Counter
from functools import partial

from sqlalchemy import ColumnElement, Select, case, func, insert, literal, select, update
from sqlalchemy.orm import Session, aliased

from kerneljudge.contract import Environment, Mode, Verdict
from kerneljudge.contract.service import Change, Leaderboard, RejudgeState, RejudgeStatus, Review, State
from kerneljudge.contract.wording import toolchain_of
from kerneljudge_app.store import confirmations, devices, problems, queue, ranking
from kerneljudge_app.store.models import Best, Job, Priority, ProblemVersion, Rejudge, StoredResult, Submission, User
from kerneljudge_app.store.refusals import Conflict

_SAME_TIME = 0.02
_LEADERS, _SAMPLED = 20, 200
_EARLIER = aliased(StoredResult)
_UNFINISHED = Job.state.in_([State.QUEUED, State.RUNNING])


def start(session: Session, version: ProblemVersion, user: User) -> Rejudge:
    """A problem has one open rejudge. That is returned if it is by these rules, and discarded if not."""
    problems.lock(session, version.owner.slug)
    of_problem = ProblemVersion.problem_id == version.problem_id
    if open_one := open_rejudge(session, version.problem_id):
        if open_one.version.digest == version.digest:
            return open_one
        discard(session, open_one)
    session.add(rejudge := Rejudge(version=version, user_id=user.id))
    session.flush()
    # On the model that it was timed on, so that it stays on its board, if a worker still has one.
    known = devices.known_devices(session)
    choices = (StoredResult.device_name, Job.device, StoredResult.device_kind)
    columns = {
        "submission_id": Job.submission_id,
        "device": case(*[(choice.in_(known), choice) for choice in choices], else_=None),
        "version_id": literal(version.id),
        "rejudge_id": literal(rejudge.id),
        "is_current": literal(False),
        "priority": literal(Priority.REJUDGE.value),
    }
    standing = (
        select(*columns.values())
        .select_from(Job)
        .join(ProblemVersion)
        .join(Submission, Submission.id == Job.submission_id)
        .outerjoin(StoredResult, StoredResult.job_id == Job.id)
        .where(of_problem, Job.is_current, Job.state != State.CANCELLED, Submission.mode == Mode.RANKED)
        .order_by(Job.submission_id)
    )
    session.execute(insert(Job).from_select(list(columns), standing))
    return rejudge


def open_rejudge(session: Session, problem_id: int) -> Rejudge | None:
    undecided = select(Rejudge).join(ProblemVersion).where(Rejudge.outcome.is_(None))
    return session.scalar(undecided.where(ProblemVersion.problem_id == problem_id))


def toolchains(session: Session, version: ProblemVersion) -> list[tuple[str, str, int]]:
    """What the times on top of its boards were taken with: each model of device and toolchain, and how many."""
    leading = select(Best.submission_id).filter_by(problem_id=version.problem_id, digest=version.digest)
    standing = select(StoredResult.body).join(Job).where(Job.is_current)
    bodies = session.scalars(standing.where(Job.submission_id.in_(leading.order_by(Best.time_us).limit(_SAMPLED))))
    environments = (Environment.model_validate(body["environment"]) for body in bodies if body.get("environment"))
    counts = Counter((each.device_name, toolchain_of(each)) for each in environments)
    return [(device, toolchain, count) for (device, toolchain), count in sorted(counts.items())]


def apply(session: Session, rejudge: Rejudge) -> None:
    """Old results are kept, and go on counting on the boards of other rules."""
    if (state := _lock(session, rejudge)) is not RejudgeState.READY:
        raise Conflict(f"The rejudge is {state}, so it cannot be applied.")
    current = problems.current_version(session, rejudge.version.owner.slug)
    if current is None or current.digest != rejudge.version.digest:
        raise Conflict("The problem's rules have changed since the rejudge was started. Start another.")
    jobs, submissions = _taken(rejudge, "id"), _taken(rejudge, "submission_id")
    # A worker stores a rejudge's result without the problem's lock, so it may have missed a refusal.
    refused = select(_EARLIER.submission_id).where(_EARLIER.review == Review.REFUSED)
    missed = update(StoredResult).where(StoredResult.job_id.in_(jobs), StoredResult.submission_id.in_(refused))
    session.execute(missed.values(review=Review.REFUSED))
    on_board = StoredResult.version_id.in_(problems.with_same_rules(rejudge.version.rules))
    replaced = update(StoredResult).where(on_board, StoredResult.submission_id.in_(submissions))
    session.execute(replaced.values(counts=StoredResult.job_id.in_(jobs)))
    session.execute(update(Job).where(Job.submission_id.in_(submissions)).values(is_current=Job.id.in_(jobs)))
    ranking.rebuild(session, rejudge.version)
    confirmations.after_change(session, rejudge.version)
    rejudge.outcome = RejudgeState.APPLIED


def discard(session: Session, rejudge: Rejudge) -> bool:
    """Returns False if it had been discarded already."""
    if (state := _lock(session, rejudge)) is RejudgeState.APPLIED:
        raise Conflict("The rejudge has been applied. To undo that, restore the old version.")
    queue.cancel(session, _jobs_of(rejudge))
    rejudge.outcome = RejudgeState.DISCARDED
    return state is not RejudgeState.DISCARDED


def status(session: Session, rejudge: Rejudge, *, limit: int = 100, offset: int = 0) -> RejudgeStatus:
    def count(rows: Select[*tuple[object, ...]]) -> int:
        return session.scalar(select(func.count()).select_from(rows.order_by(None).subquery())) or 0

    jobs, changes, state = select(Job.id).filter_by(rejudge_id=rejudge.id), _changes(rejudge), _state(session, rejudge)
    faults = jobs.join(StoredResult).where(StoredResult.verdict == Verdict.JUDGE_ERROR)
    return RejudgeStatus(
        id=rejudge.id,
        problem=rejudge.version.owner.slug,
        number=rejudge.version.number,
        state=state,
        total=count(jobs),
        done=count(jobs.where(~_UNFINISHED)),
        changed=count(changes),
        faults=count(faults),
        changes=[
            Change.model_validate(row, from_attributes=True)
            for row in session.execute(changes.limit(limit).offset(offset))
        ],
        boards=_boards(session, rejudge) if state is RejudgeState.READY else [],
    )


def _lock(session: Session, rejudge: Rejudge) -> RejudgeState:
    problems.lock(session, rejudge.version.owner.slug)
    session.refresh(rejudge)
    return _state(session, rejudge)


def _state(session: Session, rejudge: Rejudge) -> RejudgeState:
    is_running = session.scalar(select(Job.id).where(_jobs_of(rejudge), _UNFINISHED).limit(1))
    return rejudge.outcome or (RejudgeState.RUNNING if is_running else RejudgeState.READY)


def _jobs_of(rejudge: Rejudge) -> ColumnElement[bool]:
    return (Job.rejudge_id == rejudge.id) | confirmations.jobs_for(rejudge.id)


def _taken(rejudge: Rejudge, column: str) -> Select[int]:
    """Of its jobs that take effect. A fault of the judge costs nobody a result, and a cancellation stands."""
    job, result, other = aliased(Job), aliased(StoredResult), aliased(Job)
    is_cancelled = select(other.id).where(
        other.submission_id == job.submission_id, other.is_current, other.state == State.CANCELLED
    )
    finished = select(getattr(job, column)).join(result, result.job_id == job.id)
    return finished.where(job.rejudge_id == rejudge.id, result.verdict != Verdict.JUDGE_ERROR, ~is_cancelled.exists())


def _changes(rejudge: Rejudge) -> Select[*tuple[object, ...]]:
    new, old, earlier = StoredResult, aliased(StoredResult), aliased(Job)
    stood = (
        select(func.max(earlier.id))
        .outerjoin(Rejudge, Rejudge.id == earlier.rejudge_id)
        .where(earlier.submission_id == new.submission_id, earlier.id < new.job_id)
        .where(earlier.contest_id.is_(None), earlier.confirmation_id.is_(None))
        .where(earlier.rejudge_id.is_(None) | (Rejudge.outcome == RejudgeState.APPLIED))
    )
    if rejudge.outcome is None:
        stood = select(earlier.id).where(earlier.submission_id == new.submission_id, earlier.is_current)
    has_new_verdict = old.verdict.is_distinct_from(new.verdict)
    old_us, new_us = (func.coalesce(each.time_us, 0) for each in (old, new))
    return (
        select(
            Submission.public_id.label("submission_id"),
            User.name.label("user"),
            old.verdict.label("old_verdict"),
            new.verdict.label("new_verdict"),
            new.body["message"].as_string().label("new_message"),
            old.time_us.label("old_time_us"),
            new.time_us.label("new_time_us"),
        )
        .select_from(new)
        .join(Submission, Submission.id == new.submission_id)
        .join(User, User.id == new.user_id)
        .outerjoin(old, old.job_id == stood.correlate(new).scalar_subquery())
        .where(new.job_id.in_(_taken(rejudge, "id")))
        .where(has_new_verdict | (func.abs(new_us - old_us) > _SAME_TIME * old_us))
        .order_by(has_new_verdict.desc(), new.submission_id)
    )


def _boards(session: Session, rejudge: Rejudge) -> list[Leaderboard]:
    is_kept = StoredResult.counts & StoredResult.submission_id.not_in(_taken(rejudge, "submission_id"))
    among: ColumnElement[bool] = is_kept | StoredResult.job_id.in_(_taken(rejudge, "id"))
    board_on = partial(ranking.leaderboard, session, rejudge.version, limit=_LEADERS, among=among)
    busiest = board_on(None)
    return [busiest if name == busiest.device else board_on(name) for name in busiest.devices]
