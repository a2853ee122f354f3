"""Judges a problem's ranked submissions again. The new results count only once the rejudge is applied."""

from collections import Counter
from functools import partial

from sqlalchemy import case, func, insert, literal, select, update
from sqlalchemy.orm import Session, aliased

from kerneljudge.contract import Environment, Mode
from kerneljudge.contract.messages import Coded, rejoined
from kerneljudge.contract.service import (
    Change,
    ConfirmationState,
    Leaderboard,
    RejudgeState,
    RejudgeStatus,
    Review,
    State,
)
from kerneljudge.contract.wording import toolchain_of
from kerneljudge_app.store import confirmations, devices, problems, queue, ranking
from kerneljudge_app.store.database import Unindexed, expect_many_rows
from kerneljudge_app.store.models import (
    Best,
    Job,
    Priority,
    ProblemVersion,
    Rejudge,
    RejudgeChange,
    StoredConfirmation,
    StoredResult,
    Submission,
    User,
)
from kerneljudge_app.store.pruning import HAS_SOURCE
from kerneljudge_app.store.refusals import Conflict
from kerneljudge_app.store.rejudge_previews import open_rejudge, taken

_LEADERS, _SAMPLED = 20, 200
_EARLIER = aliased(StoredResult)
_UNFINISHED = (State.QUEUED, State.RUNNING)


def start(session: Session, version: ProblemVersion, user: User) -> Rejudge:
    """Queues a rejudge of the problem's ranked submissions against this version.

    A problem has at most one open rejudge. An open one with the same rules is returned, and any other is discarded.
    """
    problems.lock(session, version.owner.slug)
    of_problem = ProblemVersion.problem_id == version.problem_id
    if open_one := open_rejudge(session, version.problem_id):
        if open_one.version.digest == version.digest:
            return open_one
        discard(session, open_one)
    session.add(rejudge := Rejudge(version=version, user_id=user.id))
    session.flush()
    # A submission is rejudged on the model that it was timed on, if a worker still has one, so that it stays on its
    # board.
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
        .where(HAS_SOURCE)
        .order_by(Job.submission_id)
    )
    expect_many_rows(session)
    session.execute(insert(Job).from_select(list(columns), standing))
    rejudge.total = session.scalar(select(func.count()).where(Job.rejudge_id == rejudge.id)) or 0
    return rejudge


def toolchains(session: Session, version: ProblemVersion) -> list[tuple[str, str, int]]:
    """Counts the leading times on the version's boards by the model of device and the toolchain that they came from."""
    leading = select(Best.submission_id).filter_by(problem_id=version.problem_id, digest=version.digest)
    standing = select(StoredResult.body).join(Job).where(Job.is_current)
    bodies = session.scalars(standing.where(Job.submission_id.in_(leading.order_by(Best.time_us).limit(_SAMPLED))))
    environments = (Environment.model_validate(body["environment"]) for body in bodies if body.get("environment"))
    counts = Counter((each.device_name, toolchain_of(each)) for each in environments)
    return [(device, toolchain, count) for (device, toolchain), count in sorted(counts.items())]


def apply(session: Session, rejudge: Rejudge) -> None:
    """Makes a rejudge's results the current ones.

    The old results are kept, and still count on boards of other rules.
    """
    if (state := _lock(session, rejudge)) is not RejudgeState.READY:
        raise Conflict("The rejudge is {state}, so it cannot be applied.", state=state)
    current = problems.current_version(session, rejudge.version.owner.slug)
    if current is None or current.digest != rejudge.version.digest:
        raise Conflict("The problem's rules have changed since the rejudge was started. Start another.")
    expect_many_rows(session)
    jobs, submissions = taken(rejudge.id, "id"), taken(rejudge.id, "submission_id")
    # A worker stores a rejudge's result without the problem's lock, so it may have missed an organizer's refusal of the
    # time.
    refused = select(_EARLIER.submission_id).where(_EARLIER.review == Review.REFUSED)
    missed = update(StoredResult).where(StoredResult.job_id.in_(jobs), StoredResult.submission_id.in_(refused))
    session.execute(missed.values(review=Review.REFUSED))
    on_board = StoredResult.version_id.in_(problems.with_same_rules(rejudge.version.rules))
    replaced = update(StoredResult).where(on_board, StoredResult.submission_id.in_(submissions))
    session.execute(replaced.values(counts=StoredResult.job_id.in_(jobs)))
    session.execute(update(Job).where(Job.submission_id.in_(submissions)).values(is_current=Job.id.in_(jobs)))
    ranking.rebuild(session, rejudge.version)
    confirmations.after_change(session, rejudge.version)
    _close(session, rejudge, RejudgeState.APPLIED)


def discard(session: Session, rejudge: Rejudge) -> bool:
    """Discards a rejudge, and returns False if it already was. The caller cancels its jobs with `cancel_jobs`."""
    if (state := _lock(session, rejudge)) is RejudgeState.APPLIED:
        raise Conflict("The rejudge has been applied. To undo that, restore the old version.")
    rejudge.done = rejudge.total
    _close(session, rejudge, RejudgeState.DISCARDED)
    return state is not RejudgeState.DISCARDED


def cancel_jobs(session: Session, rejudge: Rejudge, limit: int) -> bool:
    """Cancels some of a discarded rejudge's unfinished jobs. Returns whether there may be more."""
    own = select(Job.id).where(Job.rejudge_id == rejudge.id, Job.state.in_(_UNFINISHED)).limit(limit)
    if ids := session.scalars(own).all():
        queue.cancel(session, Job.id.in_(ids))
    if len(ids) < limit:
        queue.cancel(session, confirmations.jobs_for(rejudge.id))
    return len(ids) == limit


def status(session: Session, rejudge: Rejudge, *, limit: int = 100, offset: int = 0) -> RejudgeStatus:
    state = _state(session, rejudge)
    # The counts are read after the state, so that a rejudge that is ready shows complete counts.
    session.refresh(rejudge)
    return RejudgeStatus(
        id=rejudge.id,
        problem=rejudge.version.owner.slug,
        number=rejudge.version.number,
        state=state,
        total=rejudge.total,
        done=rejudge.done,
        changed=rejudge.changed,
        faults=rejudge.faults,
        changes=_changes(session, rejudge, limit, offset),
        boards=_boards(session, rejudge) if state is RejudgeState.READY else [],
    )


def _lock(session: Session, rejudge: Rejudge) -> RejudgeState:
    problems.lock(session, rejudge.version.owner.slug)
    session.refresh(rejudge)
    return _state(session, rejudge)


def _close(session: Session, rejudge: Rejudge, outcome: RejudgeState) -> None:
    rejudge.outcome = outcome
    session.flush()
    ranking.drop_preview(session, rejudge)


def _state(session: Session, rejudge: Rejudge) -> RejudgeState:
    if rejudge.outcome:
        return rejudge.outcome
    judging = select(Job.id).where(Job.rejudge_id == rejudge.id, Job.state.in_(_UNFINISHED))
    confirming = (
        select(Job.id)
        .join(StoredConfirmation)
        .where(StoredConfirmation.state == ConfirmationState.CONFIRMING, Unindexed(Job.state).in_(_UNFINISHED))
        .where(Unindexed(StoredConfirmation.rejudge_id) == rejudge.id)
    )
    is_running = session.scalar(select(judging.exists() | confirming.exists()))
    return RejudgeState.RUNNING if is_running else RejudgeState.READY


def _changes(session: Session, rejudge: Rejudge, limit: int, offset: int) -> list[Change]:
    new, old = aliased(StoredResult), aliased(StoredResult)
    order = (RejudgeChange.keeps_verdict, RejudgeChange.submission_id)
    page = select(RejudgeChange.id).filter_by(rejudge_id=rejudge.id).order_by(*order).limit(limit).offset(offset)
    rows = (
        select(
            Submission.public_id.label("submission_id"),
            User.name.label("user"),
            old.verdict.label("old_verdict"),
            new.verdict.label("new_verdict"),
            *(new.body[name].label(name) for name in ("message", *Coded.model_fields)),
            old.time_us.label("old_time_us"),
            new.time_us.label("new_time_us"),
        )
        .select_from(RejudgeChange)
        .join(Submission, Submission.id == RejudgeChange.submission_id)
        .join(User, User.id == Submission.user_id)
        .join(new, new.id == RejudgeChange.new_result_id)
        .outerjoin(old, old.id == RejudgeChange.old_result_id)
        .where(RejudgeChange.id.in_(page.correlate(None)))
        .order_by(*order)
    )
    return [
        Change.model_validate({**row, "new_message": rejoined(row["message"], row["code"] and dict(row))})
        for row in session.execute(rows).mappings()
    ]


def _boards(session: Session, rejudge: Rejudge) -> list[Leaderboard]:
    board_on = partial(ranking.leaderboard, session, rejudge.version, limit=_LEADERS, rejudge=rejudge)
    busiest = board_on(None)
    return [busiest if name == busiest.device else board_on(name) for name in busiest.devices]
