"""Keeps an open rejudge's counts, changes and boards up to date, so that reading it does not read all its results.

Each function that writes here locks the rejudge, and is called after the transaction's other writes. So writers take
turns, and none waits for another lock while it holds this one.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache

from sqlalchemy import Boolean, Select, bindparam, delete, func, select, update
from sqlalchemy.orm import Session, aliased

from kerneljudge.contract import Verdict
from kerneljudge.contract.service import State
from kerneljudge_app.store import ranking
from kerneljudge_app.store.database import Unindexed
from kerneljudge_app.store.models import Job, ProblemVersion, Rejudge, RejudgeChange, StoredResult

_SAME_TIME = 0.02
_OPEN = select(Rejudge).join(ProblemVersion).where(Rejudge.outcome.is_(None)).order_by(Rejudge.id)
_OPEN_OF_PROBLEM = _OPEN.where(ProblemVersion.problem_id == bindparam("problem"))


def open_rejudge(session: Session, problem_id: int) -> Rejudge | None:
    return session.scalar(_OPEN_OF_PROBLEM, {"problem": problem_id})


@lru_cache(maxsize=64)  # Building the statement takes longer than running it.
def taken(rejudge_id: int, column: str, *, of_result: bool = False) -> Select[int]:
    """Selects one column of the rejudge's jobs that would take effect if it were applied.

    A job that ended in a judge error takes no effect, and nor does that of a cancelled submission. With `of_result`,
    the query is correlated to the submission of a `StoredResult`, and reads no other submission's jobs.
    """
    job, result, other = aliased(Job), aliased(StoredResult), aliased(Job)
    is_cancelled = select(other.id).where(
        other.submission_id == job.submission_id, other.is_current, Unindexed(other.state) == State.CANCELLED
    )
    finished = select(getattr(job, column)).join(result, result.job_id == job.id)
    finished = finished.where(result.verdict != Verdict.JUDGE_ERROR, ~is_cancelled.exists())
    if not of_result:
        return finished.where(job.rejudge_id == rejudge_id)
    its_own = (job.submission_id == StoredResult.submission_id) & (Unindexed(job.rejudge_id) == rejudge_id)
    return finished.where(its_own).correlate(StoredResult)


def after_result(session: Session, job: Job, verdict: Verdict) -> None:
    rejudge = open_rejudge(session, job.version.problem_id)
    if rejudge and job.submission and _lock(session, rejudge):
        if job.rejudge_id == rejudge.id:
            rejudge.done += 1
            rejudge.faults += verdict is Verdict.JUDGE_ERROR
        _compare(session, rejudge, job.submission.id)
        _rank(session, rejudge, job.submission.user_id)


def after_cancelling(session: Session, rejudge_ids: Sequence[int], submission_ids: Collection[int]) -> None:
    """Updates the open rejudges after jobs were cancelled.

    `rejudge_ids` has one entry for each cancelled job of a rejudge. `submission_ids` are the submissions whose current
    jobs were cancelled.
    """
    cancelled = Counter(rejudge_ids)
    for rejudge in session.scalars(_OPEN).all():
        if not ((cancelled[rejudge.id] or submission_ids) and _lock(session, rejudge)):
            continue
        rejudge.done += cancelled[rejudge.id]
        for id in submission_ids:
            its_result = select(StoredResult.user_id).join(Job).where(Job.submission_id == id)
            if user_id := session.scalar(its_result.where(Unindexed(Job.rejudge_id) == rejudge.id)):
                _compare(session, rejudge, id)
                _rank(session, rejudge, user_id)


def after_change(session: Session, problem_id: int, user_id: int | None = None) -> None:
    """Recomputes an open rejudge's boards after a change to which results may be ranked, for one user or for all."""
    if (rejudge := open_rejudge(session, problem_id)) and _lock(session, rejudge):
        _rank(session, rejudge, user_id)


def _lock(session: Session, rejudge: Rejudge) -> bool:
    """Locks the rejudge until the transaction ends, and returns whether it is still open."""
    session.execute(update(Rejudge).filter_by(id=rejudge.id).values(done=Rejudge.done))
    session.refresh(rejudge)
    return rejudge.outcome is None


def _compare(session: Session, rejudge: Rejudge, submission_id: int) -> None:
    """Compares a submission's old and new result, and adds it to the rejudge's changes or removes it from them."""
    its_results = select(StoredResult).join(Job).where(Job.submission_id == submission_id)
    old = session.scalar(its_results.where(Job.is_current))
    new = session.scalar(its_results.where(StoredResult.job_id.in_(taken(rejudge.id, "id", of_result=True))))
    listed = delete(RejudgeChange).filter_by(rejudge_id=rejudge.id, submission_id=submission_id)
    rejudge.changed -= len(session.scalars(listed.returning(RejudgeChange.id)).all())
    if new is None:
        return
    keeps_verdict = old is not None and old.verdict == new.verdict
    old_us = (old.time_us or 0) if old else 0
    if not keeps_verdict or abs((new.time_us or 0) - old_us) > _SAME_TIME * old_us:
        change = RejudgeChange(rejudge_id=rejudge.id, submission_id=submission_id, keeps_verdict=keeps_verdict)
        change.old_result_id = old.id if old else None
        change.new_result_id = new.id
        session.add(change)
        rejudge.changed += 1


def _rank(session: Session, rejudge: Rejudge, user_id: int | None) -> None:
    new_job = taken(rejudge.id, "id", of_result=True).scalar_subquery()
    would_count = func.coalesce(StoredResult.job_id == new_job, StoredResult.counts, type_=Boolean)
    ranking.preview(session, rejudge, would_count, user_id)
