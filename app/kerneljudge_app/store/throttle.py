"""Limits on guessing passwords and on signing up. They are counted in SQL, so that all API processes share them."""

from collections.abc import Mapping
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from kerneljudge_app.store import users
from kerneljudge_app.store.models import Attempt, now
from kerneljudge_app.store.refusals import TooMany

_WINDOW = timedelta(minutes=15)


def admit(session: Session, limits: Mapping[str, int]) -> list[int]:
    """Counts an attempt against each subject, and raises `TooMany` past a limit. Returns the attempts' ids.

    It commits before the attempt is made, so that parallel attempts see each other.
    """
    session.execute(delete(Attempt).where(Attempt.created_at < now() - _WINDOW))
    session.add_all(attempts := [Attempt(subject=users.digest(subject)) for subject in limits])
    session.commit()
    ids = [attempt.id for attempt in attempts]
    for attempt, limit in zip(attempts, limits.values(), strict=True):
        latest = select(Attempt.created_at).filter_by(subject=attempt.subject).order_by(Attempt.created_at.desc())
        if oldest := session.scalar(latest.offset(limit).limit(1)):
            forgive(session, ids)  # A refused attempt does not count, or retrying would extend the wait for ever.
            session.commit()
            wait_s = (oldest + _WINDOW - now()).total_seconds()
            raise TooMany(
                "There have been too many attempts. Try again in {wait_s:.0f} min.", wait_s, wait_s=wait_s // 60 + 1
            )
    return ids


def forgive(session: Session, ids: list[int]) -> None:
    session.execute(delete(Attempt).where(Attempt.id.in_(ids)))
