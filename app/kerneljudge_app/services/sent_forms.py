"""The record of the forms that were sent, by which a repeat is known. It is in SQL, for all API processes to share."""

from datetime import timedelta

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from kerneljudge_app.store.database import dialect_of, upsert
from kerneljudge_app.store.models import SentForm, now

_KEPT = timedelta(days=1)


def claim(db: Session, digest: str) -> SentForm | None:
    """Returns the earlier sending. With none, this one is now on record, and its sender is to act on the form."""
    while (earlier := find(db, digest)) is None:
        db.execute(delete(SentForm).where(SentForm.created_at < now() - _KEPT))
        new = upsert(dialect_of(db), SentForm).values(digest=digest).on_conflict_do_nothing()
        is_first = db.scalar(new.returning(SentForm.id)) is not None
        db.commit()
        if is_first:
            return None
    return earlier


def find(db: Session, digest: str) -> SentForm | None:
    return db.scalar(select(SentForm).filter_by(digest=digest))


def settle(db: Session, digest: str, answer: str | None) -> None:
    """With no answer the form was refused, and may be sent again."""
    if answer is None:
        db.execute(delete(SentForm).filter_by(digest=digest))
    else:
        db.execute(update(SentForm).filter_by(digest=digest).values(answer=answer))
    db.commit()
