"""The one place that ranks, for every page and route. A board is one set of rules on one model of device."""

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from app.store.models import ProblemVersion, StoredResult, Submission, User
from app.store.problems import with_same_rules
from kerneljudge.contract import DeviceKind
from kerneljudge.contract.service import Entry, Leaderboard, Review


def leaderboard(
    session: Session,
    version: ProblemVersion,
    device: str | None = None,
    *,
    limit: int = 100,
    offset: int = 0,
    among: ColumnElement[bool] | None = None,
) -> Leaderboard:
    """Each user's best time. `device` is a model, or a kind; by default it is the busiest GPU board, else CPU board.

    `among` chooses other results than those that count now, to show what a board would be.
    """
    is_clear = StoredResult.review.is_(None) | (StoredResult.review == Review.CLEARED)
    is_ranked = (
        StoredResult.version_id.in_(with_same_rules(version))
        & (StoredResult.counts if among is None else among)
        & StoredResult.time_us.is_not(None)
        & is_clear
    )
    users = func.count(StoredResult.user_id.distinct())
    boards = session.execute(
        select(StoredResult.device_kind, StoredResult.device_name, users)
        .where(is_ranked)
        .group_by(StoredResult.device_kind, StoredResult.device_name)
        .order_by(StoredResult.device_kind != DeviceKind.CUDA, users.desc(), StoredResult.device_name)
    ).all()
    name, total = next(((name, total) for kind, name, total in boards if device in (None, kind, name)), (None, 0))
    in_order = (StoredResult.time_us, StoredResult.submission_id)  # of equal times, the earlier upload comes first
    own = (
        select(
            StoredResult.id, func.row_number().over(partition_by=StoredResult.user_id, order_by=in_order).label("nth")
        )
        .where(is_ranked, StoredResult.device_name == name)
        .subquery()
    )
    rows = session.execute(
        select(
            func.rank().over(order_by=StoredResult.time_us).label("rank"),
            User.name.label("user"),
            StoredResult.speedup,
            StoredResult.time_us,
            Submission.public_id.label("submission_id"),
            Submission.created_at.label("submitted_at"),
        )
        .select_from(StoredResult)
        .join(own, (own.c.id == StoredResult.id) & (own.c.nth == 1))
        .join(User, User.id == StoredResult.user_id)
        .join(Submission, Submission.id == StoredResult.submission_id)
        .order_by(*in_order)
        .limit(limit)
        .offset(offset)
    )
    return Leaderboard(
        problem=version.problem.slug,
        problem_version=version.digest,
        device=name,
        devices=[str(name) for _, name, _ in boards],
        total=total,
        entries=[Entry.model_validate(row, from_attributes=True) for row in rows],
    )
