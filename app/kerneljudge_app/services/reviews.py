"""An organizer's decisions on one submission: reviewing a held time, unranking it, and restoring it."""

from collections.abc import Callable

from sqlalchemy.orm import Session

from kerneljudge.contract.service import Review, SubmissionStatus
from kerneljudge_app.services.rights import require_organizer
from kerneljudge_app.services.submissions import own_status
from kerneljudge_app.store import audit, reviews
from kerneljudge_app.store.models import Submission, User


def held(db: Session, actor: User, limit: int) -> list[SubmissionStatus]:
    require_organizer(actor)
    return [own_status(db, actor, submission) for submission in reviews.held(db, limit)]


def decide(
    db: Session,
    actor: User,
    submission: Submission,
    review: Review,
    wake: Callable[[], None],
    *,
    seen: Review | None = None,
) -> SubmissionStatus:
    """Clears or refuses a held time. If `seen` is given, refuses when someone has changed the review since."""
    require_organizer(actor)
    if reviews.decide(db, submission, review, seen):
        audit.record(db, actor, "review", f"{audit.subject_of(submission)}: {review}")
    return _commit(db, actor, submission, wake)


def unrank(db: Session, actor: User, submission: Submission, reason: str, wake: Callable[[], None]) -> SubmissionStatus:
    require_organizer(actor)
    if reviews.unrank(db, submission, reason):
        audit.record(db, actor, "unrank", f"{audit.subject_of(submission)}: {reason}")
    return _commit(db, actor, submission, wake)


def restore(db: Session, actor: User, submission: Submission, wake: Callable[[], None]) -> SubmissionStatus:
    require_organizer(actor)
    if reviews.restore(db, submission):
        audit.record(db, actor, "restore", audit.subject_of(submission))
    return _commit(db, actor, submission, wake)


def _commit(db: Session, actor: User, submission: Submission, wake: Callable[[], None]) -> SubmissionStatus:
    """Commits, and wakes the workers, since another of the user's times may now be their best and need confirming."""
    db.commit()
    wake()
    return own_status(db, actor, submission)
