"""The audit log of what organizers and operators have done. An entry is written in its action's transaction."""

from collections.abc import Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session, joinedload

from kerneljudge.contract.service import AuditEntry
from kerneljudge_app.store.models import Audit, Submission, User


def record(session: Session, user: User | None, action: str, subject: str) -> None:
    session.add(Audit(user_id=user and user.id, action=action, subject=subject))


def commit(session: Session, user: User, action: str, subject: str) -> None:
    """Records an action, and commits it together with its entry."""
    record(session, user, action, subject)
    session.commit()


def subject_of(submission: Submission) -> str:
    """Returns the words that name a submission in the audit log."""
    return f"{submission.public_id}, by {submission.user.name}, to {submission.job.version.definition['slug']}"


def latest(session: Session) -> int | None:
    return session.scalar(select(func.max(Audit.id)))


def about(session: Session, action: str, prefix: str, limit: int) -> Sequence[Audit]:
    """Returns the latest entries of one action whose subject starts with `prefix`, newest first."""
    rows = select(Audit).where(Audit.action == action, func.substr(Audit.subject, 1, len(prefix)) == prefix)
    return session.scalars(rows.order_by(Audit.id.desc()).limit(limit)).all()


def entries(session: Session, limit: int, offset: int) -> list[AuditEntry]:
    rows = select(Audit).options(joinedload(Audit.user)).order_by(Audit.id.desc()).limit(limit).offset(offset)
    return [
        AuditEntry(
            id=row.id,
            at=row.created_at,
            user=row.user.name if row.user else None,
            action=row.action,
            subject=row.subject,
        )
        for row in session.scalars(rows)
    ]
