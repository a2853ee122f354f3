"""Running counts of how each batch's items have ended, so that a batch's status costs the same at any size.

A count changes in the transaction that ends its item. It changes late in that transaction, because workers wait for
each other on its row.
"""

from collections import Counter
from collections.abc import Iterable

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from kerneljudge.contract import Result, Verdict
from kerneljudge.contract.batch import THRESHOLDS, BatchStatus, ItemOutcome, Score
from kerneljudge.contract.service import Review
from kerneljudge_app.store.database import dialect_of, upsert
from kerneljudge_app.store.disturbances import HAS_PENDING_RESULT
from kerneljudge_app.store.models import Batch, BatchTally, Job, StoredResult

_CANCELLED, _DISTURBED = "cancelled", "disturbed"


def count(session: Session, endings: Iterable[tuple[int, Result | None]], change: int = 1) -> None:
    """Adds `change` to the tallies for each ending: a batch's id, and an item's result or None if it was cancelled."""
    rows = Counter((batch_id, *_row_of(result)) for batch_id, result in endings)
    for (batch_id, ending, speedup), items in sorted(rows.items()):
        row = upsert(dialect_of(session), BatchTally).values(
            batch_id=batch_id, ending=ending, speedup=speedup, count=change * items
        )
        total = {"count": BatchTally.count + change * items}
        session.execute(row.on_conflict_do_update(index_elements=["batch_id", "ending", "speedup"], set_=total))


def status(session: Session, batch: Batch) -> BatchStatus:
    """Returns a batch's counts and score.

    Each count is read before the count that includes it, so that an item that ends meanwhile cannot make a difference
    of two negative.
    """
    is_held = StoredResult.review.in_([Review.HELD, Review.REFUSED]) & StoredResult.speedup.is_not(None)
    held = session.scalars(select(StoredResult.speedup).where(StoredResult.batch_id == batch.id, is_held)).all()
    outcomes, cancelled = Counter[ItemOutcome](), 0
    tallies = select(BatchTally.ending, BatchTally.speedup, BatchTally.count).filter_by(batch_id=batch.id)
    for ending, speedup, items in session.execute(tallies):
        if ending == _CANCELLED:
            cancelled = items
        elif ending == _DISTURBED:
            outcomes[ItemOutcome(Verdict.ACCEPTED, is_disturbed=True)] = items
        else:
            outcomes[ItemOutcome(Verdict(ending), speedup)] = items
    for exact in held:  # A review can change at any time, so it is not in the tallies.
        outcomes[ItemOutcome(Verdict.ACCEPTED, _rounded_up(exact))] -= 1
        outcomes[ItemOutcome(Verdict.ACCEPTED, is_held=True)] += 1
    retried = select(func.count()).where(Job.batch_id == batch.id, HAS_PENDING_RESULT)
    total = session.scalars(select(Batch.total).filter_by(id=batch.id)).one()
    return BatchStatus(
        id=batch.public_id,
        total=total,
        unfinished=total - outcomes.total() - cancelled,
        disturbed=session.scalar(retried) or 0,
        cancelled=cancelled,
        score=Score.of(outcomes),
    )


def _row_of(result: Result | None) -> tuple[str, float]:
    if result is None:
        return _CANCELLED, 0
    return (_DISTURBED, 0) if result.is_disturbed else (result.verdict.value, _rounded_up(result.speedup))


def _rounded_up(speedup: float | None) -> float:
    """Rounds a speedup up to a threshold of fast_p. It then exceeds exactly the thresholds that it exceeded before."""
    return next((p for p in THRESHOLDS if (speedup or 0) <= p), THRESHOLDS[-1] + 1)
