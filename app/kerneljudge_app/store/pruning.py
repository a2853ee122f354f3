"""Removes old logs, sources and batches. Whatever a board or a contest depends on, or may come to depend on, stays."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Select, Table, delete, func, select, update
from sqlalchemy.orm import Session, aliased

from kerneljudge.contract import Mode
from kerneljudge.contract.service import FINAL_STATES
from kerneljudge_app.store.models import (
    Base,
    Batch,
    Contest,
    Job,
    Part,
    ProblemVersion,
    Rejudge,
    StoredResult,
    Submission,
)

REMOVED_SOURCE = "# This source is no longer kept.\n"
HAS_SOURCE = Submission.source != REMOVED_SOURCE

_AT_ONCE = 200  # Each step of this many rows is its own transaction, so that no upload waits long.

Step = Callable[[], None]  # The caller's function that commits one step.


def remove_logs(session: Session, before: datetime, step: Step) -> int:
    """Removes the logs and machine code from old results, and returns how many results changed."""
    count = 0
    for ids in _in_steps(session, select(Submission.id).where(Submission.created_at < before, ~_is_needed()), step):
        count += rewrite_results(session, ids, _without_logs)
    return count


def remove_sources(session: Session, before: datetime, step: Step) -> int:
    count = 0
    old = select(Submission.id).where(Submission.created_at < before, HAS_SOURCE, ~_is_needed())
    for ids in _in_steps(session, old, step):
        blank_sources(session, ids)
        count += len(ids)
    return count


def remove_batches(session: Session, before: datetime, step: Step) -> int:
    """Removes each old batch whole, with its items and their results, or leaves it whole.

    Returns how many were removed.
    """
    count = 0
    for batch_id in session.scalars(select(Batch.id).where(Batch.created_at < before).order_by(Batch.id)).all():
        items = select(Submission.id).where(Submission.batch_id == batch_id)
        if session.scalar(items.where((Submission.created_at >= before) | _is_needed()).limit(1)) is None:
            for ids in _in_steps(session, items, step):
                _delete(session, Base.metadata.tables[Submission.__tablename__], ids)
            _delete(session, Base.metadata.tables[Batch.__tablename__], [batch_id])
            step()
            count += 1
    return count


def blank_sources(session: Session, submission_ids: Sequence[int]) -> None:
    blanked = update(Submission).where(Submission.id.in_(submission_ids))
    session.execute(blanked.values(source=REMOVED_SOURCE, other_files="{}"))


def rewrite_results(
    session: Session, submission_ids: Sequence[int], change: Callable[[dict[str, Any]], dict[str, Any]]
) -> int:
    """Applies `change` to the body of each of these submissions' results, and returns how many bodies changed."""
    bodies = select(StoredResult.id, StoredResult.body).join(Job).where(Job.submission_id.in_(submission_ids))
    changed = [{"id": id, "body": new} for id, body in session.execute(bodies) if (new := change(body)) != body]
    if changed:
        session.execute(update(StoredResult), changed)
    return len(changed)


def _without_logs(body: dict[str, Any]) -> dict[str, Any]:
    kept = {name: type(value)() if name in ("log", "compiled_kernels") else value for name, value in body.items()}
    if body.get("builds"):
        kept["builds"] = [_without_logs(build) for build in body["builds"]]
    if body.get("withheld"):
        kept["withheld"] = _without_logs(body["withheld"])
    return kept


def _is_needed() -> ColumnElement[bool]:
    """Selects each `Submission` that must be kept: it is unfinished, in an open rejudge, or could be ranked.

    Any ranked upload with a time is kept, since it takes the place of a better one that is unranked.
    """
    job, version = aliased(Job), aliased(ProblemVersion)
    own = select(job.id).join(version, version.id == job.version_id).where(job.submission_id == Submission.id)
    is_open = job.rejudge_id.in_(select(Rejudge.id).where(Rejudge.outcome.is_(None)))
    is_timed = select(StoredResult.id).where(StoredResult.job_id == job.id, StoredResult.time_us.is_not(None)).exists()
    is_in_contest = (
        select(Part.id)
        .join(Contest)
        .where(Part.problem_id == version.problem_id)
        .where(Submission.created_at.between(Contest.starts_at, func.coalesce(Part.ends_at, Contest.ends_at)))
        .correlate(Submission, version)
        .exists()
    )
    may_rank = (Submission.mode == Mode.RANKED) & (version.number != 0) & (is_timed | is_in_contest)
    return own.where(job.state.not_in(FINAL_STATES) | is_open | may_rank).exists()


def _in_steps(session: Session, submission_ids: Select[int], step: Step) -> Iterator[Sequence[int]]:
    last = 0
    while ids := session.scalars(
        submission_ids.where(Submission.id > last).order_by(Submission.id).limit(_AT_ONCE)
    ).all():
        yield ids
        step()
        last = ids[-1]


def _delete(session: Session, table: Table, ids: Sequence[int]) -> None:
    """Deletes these rows, and every row that refers to them."""
    for other in Base.metadata.sorted_tables:
        for key in other.foreign_keys:
            if key.references(table) and (
                found := session.scalars(select(other.c.id).where(key.parent.in_(ids))).all()
            ):
                _delete(session, other, found)
    session.execute(delete(table).where(table.c.id.in_(ids)))
