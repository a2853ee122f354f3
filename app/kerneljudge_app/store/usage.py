"""Counts the device seconds that each user, and all users together, spend each day, and applies the daily budgets."""

from dataclasses import dataclass
from functools import cache

from sqlalchemy import BigInteger, ColumnElement, Insert, and_, cast, func, select, true
from sqlalchemy.orm import Session

from kerneljudge_app.store.database import Now, dialect_of, upsert
from kerneljudge_app.store.models import Job, Usage

ALL = 0  # This stands for all users in place of a user's id.
DAY_S = 86400
_TODAY = cast(Now(), BigInteger) // DAY_S


@dataclass(frozen=True)
class Budgets:
    user_s: float | None = None
    total_s: float | None = None


NO_BUDGETS = Budgets()


def charge(session: Session, user_id: int | None, seconds: float | None) -> None:
    if user_id and seconds:
        rows = [{"user_id": each, "device_s": seconds} for each in (ALL, user_id)]
        session.connection().execute(_charging(dialect_of(session)), rows)


@cache
def _charging(dialect: str) -> Insert:
    row = upsert(dialect, Usage).values(day=_TODAY)
    total = {"device_s": Usage.device_s + row.excluded.device_s}
    return row.on_conflict_do_update(index_elements=["user_id", "day"], set_=total)


def spent_s(session: Session, user_id: int) -> float:
    return session.scalar(select(func.sum(Usage.device_s)).where(Usage.user_id == user_id, Usage.day == _TODAY)) or 0


def may_run(budgets: Budgets) -> ColumnElement[bool]:
    """Selects the jobs whose user and whose service both have budget left today.

    Problem checks, confirmations, final re-measurements and rejudges are not charged to any user, so they always run.
    """
    spent = select(Usage.id).where(Usage.day == _TODAY)
    limits = [
        ~spent.where(Usage.user_id == whose, Usage.device_s >= budget_s).exists()
        for whose, budget_s in ((Job.user_id, budgets.user_s), (ALL, budgets.total_s))
        if budget_s
    ]
    return Job.user_id.is_(None) | and_(*limits) if limits else true()
