"""Times that are held for an organizer's review, and the decisions on them."""

from collections.abc import Sequence

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from kerneljudge.contract.service import Review
from kerneljudge_app.store import confirmations, problems, ranking
from kerneljudge_app.store.models import Job, StoredResult, Submission


def held(session: Session, limit: int) -> Sequence[Submission]:
    """Oldest first."""
    waiting = (
        select(StoredResult.submission_id)
        .join(Job)
        .where(StoredResult.review == Review.HELD, Job.stands, StoredResult.counts)
    )
    return session.scalars(
        select(Submission).where(Submission.id.in_(waiting)).order_by(Submission.id).limit(limit)
    ).all()


def decide(session: Session, submission: Submission, review: Review) -> bool:
    """False if the submission's result was never held. A decision can be changed."""
    problems.lock(session, submission.job.version.owner.slug)  # Workers too lock the problem before its results.
    was_held = (StoredResult.job_id == submission.job.id) & StoredResult.review.is_not(None)
    if session.scalar(update(StoredResult).where(was_held).values(review=review).returning(StoredResult.id)) is None:
        return False
    ranking.rebuild(session, submission.job.version)
    confirmations.after_change(session, submission.job.version)
    return True
