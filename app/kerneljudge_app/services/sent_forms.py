"""Records each form that is sent, so that a repeat is recognised. The record is in SQL, so API processes share it."""

from datetime import timedelta

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from kerneljudge_app.store.database import dialect_of, upsert
from kerneljudge_app.store.models import SentForm, now

_KEPT = timedelta(days=1)


def claim(db: Session, digest: str) -> SentForm | None:
    """Returns the record of an earlier sending of this form.

    If there is none, records this sending and returns None, and the caller must then act on the form.
    """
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
    """Stores the answer that a form got. An `answer` of None means that it was refused, and may be sent again."""
    if answer is None:
        db.execute(delete(SentForm).filter_by(digest=digest))
    else:
        db.execute(update(SentForm).filter_by(digest=digest).values(answer=answer))
    db.commit()
