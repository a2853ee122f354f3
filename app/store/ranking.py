"""The one place that ranks, for every page and route. A board is one set of rules on one model of device."""

from datetime import UTC, datetime

from sqlalchemy import ColumnElement, Subquery, delete, func, literal, select, true, tuple_
from sqlalchemy.orm import Session

from app.store.database import upsert
from app.store.models import Best, ProblemVersion, StoredResult, Submission, User, UtcDateTime
from app.store.problems import with_same_rules
from kerneljudge.contract import DeviceKind
from kerneljudge.contract.service import Entry, Leaderboard, Review

_COLUMNS = ("device_kind", "device_name", "user_id", "submission_id", "time_us", "speedup")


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
    kept = select(*(getattr(Best, name) for name in _COLUMNS)).where(_on_boards_of(version)).subquery()
    best = (kept if among is None else _bests(version, among)).c
    boards = session.execute(
        select(best.device_kind, best.device_name, func.count())
        .group_by(best.device_name, best.device_kind)
        .order_by(best.device_kind != DeviceKind.CUDA, func.count().desc(), best.device_name)
    ).all()
    kind, name, total = next((board for board in boards if device in (None, *board[:2])), (None, None, 0))
    page = (
        select(func.rank().over(order_by=best.time_us).label("rank"), *best)
        .where(best.device_name == name, best.device_kind == kind)
        .order_by(best.time_us, best.submission_id)  # of equal times, the earlier upload comes first
        .limit(limit)
        .offset(offset)
        .subquery()
    )
    rows = session.execute(
        select(
            *page.c["rank", "speedup", "time_us"],
            User.name.label("user"),
            Submission.public_id.label("submission_id"),
            Submission.created_at.label("submitted_at"),
        )
        .join_from(page, User, User.id == page.c.user_id)
        .join(Submission, Submission.id == page.c.submission_id)
        .order_by(page.c.time_us, page.c.submission_id)
    )
    return Leaderboard(
        problem=version.definition["slug"],
        problem_version=version.digest,
        device=name,
        devices=[str(name) for _, name, _ in boards],
        total=total,
        entries=[Entry.model_validate(row, from_attributes=True) for row in rows],
    )


def offer(session: Session, version: ProblemVersion, which: ColumnElement[bool]) -> None:
    """Puts these results on their boards, where they are their users' best."""
    fixed = (literal(version.problem_id), literal(version.digest), literal(datetime.now(UTC), UtcDateTime))
    # SQLite would take ON CONFLICT for part of a join, were there no WHERE.
    rows = select(*fixed, *_bests(version, StoredResult.counts & which).c[_COLUMNS]).where(true())
    insert = upsert(session, Best).from_select(["problem_id", "digest", "created_at", *_COLUMNS], rows)
    new = insert.excluded
    session.execute(
        insert.on_conflict_do_update(
            index_elements=["problem_id", "digest", "device_name", "user_id"],
            set_={name: new[name] for name in ("submission_id", "time_us", "speedup")},
            where=tuple_(new.time_us, new.submission_id) < tuple_(Best.time_us, Best.submission_id),
        )
    )


def rebuild(session: Session, version: ProblemVersion, user_id: int | None = None) -> None:
    """For when results have stopped counting: all of the boards' rows, or one user's."""
    session.execute(delete(Best).where(_on_boards_of(version), Best.user_id == user_id if user_id else true()))
    offer(session, version, StoredResult.user_id == user_id if user_id else true())


def _on_boards_of(version: ProblemVersion) -> ColumnElement[bool]:
    return (Best.problem_id == version.problem_id) & (Best.digest == version.digest)


def _bests(version: ProblemVersion, among: ColumnElement[bool]) -> Subquery:
    is_clear = StoredResult.review.is_(None) | (StoredResult.review == Review.CLEARED)
    nth = func.row_number().over(
        partition_by=(StoredResult.device_name, StoredResult.user_id),
        order_by=(StoredResult.time_us, StoredResult.submission_id),
    )
    ranked = (
        select(*(getattr(StoredResult, name) for name in _COLUMNS), nth.label("nth"))
        .where(
            StoredResult.version_id.in_(with_same_rules(version)), StoredResult.time_us.is_not(None), is_clear, among
        )
        .subquery()
    )
    return select(*ranked.c[_COLUMNS]).where(ranked.c.nth == 1).subquery()
