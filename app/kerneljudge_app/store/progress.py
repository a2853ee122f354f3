"""Reads the progress of many submissions at once, with one query for each kind of fact."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Row, Select, bindparam, case, func, select
from sqlalchemy.orm import Session, aliased

from kerneljudge.contract import Phase
from kerneljudge.contract.service import ConfirmationState, State
from kerneljudge_app.store import disturbances, queue
from kerneljudge_app.store.models import Job, StoredConfirmation, StoredResult

_IDS_AT_ONCE = 10_000  # The database limits how many parameters a statement has.


class Mark(NamedTuple):
    """A fingerprint of a submission's status. While it stays the same, only the position in the queue can change."""

    state: State
    phase: Phase | None
    why_stock: str | None
    job_id: int
    disturbances: int
    confirmation: ConfirmationState | None


_IDS: Any = bindparam("ids", expanding=True)
_MARKS = (
    select(Job.submission_id, Job.state, Job.phase, Job.why_stock, Job.id, Job.disturbances, StoredConfirmation.state)
    .outerjoin(StoredResult, StoredResult.job_id == Job.id)
    .outerjoin(StoredConfirmation, StoredConfirmation.id == StoredResult.confirmation_id)
    .where(Job.submission_id.in_(_IDS), Job.is_current)
)


def _ahead(which: ColumnElement[bool], partition: Any = None) -> ColumnElement[int]:
    return func.count(case((which, 1))).over(partition_by=partition, order_by=queue.ORDER, rows=(None, -1))


def _positions() -> Select[Any, Any]:
    """Selects the positions that `queue.position` would give, for many jobs in one pass over the queue."""
    is_due = disturbances.IS_DUE
    on_its_device = _ahead(is_due, Job.device) + _ahead(is_due & Job.device.is_(None))
    position = 1 + case((Job.device.is_(None), _ahead(is_due)), else_=on_its_device)
    wanted = aliased(Job)
    last_priority = select(func.max(wanted.priority)).where(wanted.submission_id.in_(_IDS), wanted.is_current)
    waiting = (
        select(Job.submission_id, Job.is_current.label("is_current"), position.label("position"))
        .where(Job.state == State.QUEUED, Job.priority <= last_priority.scalar_subquery())
        .subquery()
    )
    found = select(waiting.c.submission_id, waiting.c.position)
    return found.where(waiting.c.submission_id.in_(_IDS), waiting.c.is_current)


_POSITIONS = _positions()


def marks(session: Session, submission_ids: Sequence[int]) -> dict[int, Mark]:
    return {row[0]: Mark(*row[1:]) for row in _rows(session, _MARKS, submission_ids)}


def positions(session: Session, submission_ids: Sequence[int]) -> dict[int, int]:
    """Returns each submission's position in the queue, leaving out those that are not queued."""
    return {row.submission_id: row.position for row in _rows(session, _POSITIONS, submission_ids)}


def _rows(session: Session, rows: Select[*tuple[Any, ...]], ids: Sequence[int]) -> Iterator[Row[*tuple[Any, ...]]]:
    for start in range(0, len(ids), _IDS_AT_ONCE):
        yield from session.connection().execute(rows, {"ids": ids[start : start + _IDS_AT_ONCE]}).all()
