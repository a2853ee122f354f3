"""Batches: submissions that wait behind contestants' own, and are read back together."""

import secrets
from collections.abc import Sequence

from sqlalchemy import ColumnElement, select, update
from sqlalchemy.orm import Session, undefer

from kerneljudge.contract.batch import BatchStatus, Outcome, Score
from kerneljudge.contract.service import Review, State
from kerneljudge_app.store.database import insert_if_absent
from kerneljudge_app.store.models import IS_FIRST_JOB, Batch, Job, StoredResult, Submission, User


def open_batch(session: Session, user: User, key: str) -> Batch:
    """The user's batch with this key, which is made if there is none."""
    insert_if_absent(session, Batch, public_id=secrets.token_hex(8), user_id=user.id, key=key)
    return session.scalars(select(Batch).filter_by(user_id=user.id, key=key)).one()


def find_batch(session: Session, public_id: str) -> Batch | None:
    return session.scalar(select(Batch).filter_by(public_id=public_id)) if public_id.isalnum() else None


def key_of(batch: Batch, name: str) -> str:
    return f"{batch.public_id}\n{name}"  # a header cannot hold a line break, so no upload's key is one of these


def held_items(session: Session, batch: Batch, names: Sequence[str]) -> dict[str, Submission]:
    """Those of these names that the batch has. Until the transaction ends, no other can add to it."""
    session.execute(update(Batch).filter_by(id=batch.id).values(key=Batch.key))
    keys = {key_of(batch, name): name for name in names}
    found = select(Submission).where(Submission.user_id == batch.user_id, Submission.key.in_(keys))
    return {keys[str(each.key)]: each for each in session.scalars(found.options(undefer(Submission.source)))}


def jobs_of(batch: Batch) -> ColumnElement[bool]:
    return Job.submission_id.in_(select(Submission.id).filter_by(batch_id=batch.id)) & IS_FIRST_JOB


def status(session: Session, batch: Batch) -> BatchStatus:
    rows = session.execute(
        select(Job.state, StoredResult.verdict, StoredResult.speedup, StoredResult.review)
        .outerjoin(StoredResult, StoredResult.job_id == Job.id)
        .where(jobs_of(batch))
    ).all()
    outcomes = [
        Outcome(row.verdict, row.speedup, is_held=row.review in (Review.HELD, Review.REFUSED))
        for row in rows
        if row.verdict
    ]
    return BatchStatus(
        id=batch.public_id,
        total=len(rows),
        unfinished=sum(row.state in (State.QUEUED, State.RUNNING) for row in rows),
        cancelled=sum(row.state is State.CANCELLED for row in rows),
        score=Score.of(outcomes),
    )


def results(session: Session, batch: Batch, after: int, limit: int) -> list[tuple[str, str, StoredResult]]:
    """Each item's name, its submission's id and its first result, in the order in which those were stored."""
    rows = session.execute(
        select(Submission.key, Submission.public_id, StoredResult)
        .join_from(Submission, Job, (Job.submission_id == Submission.id) & IS_FIRST_JOB)
        .join(StoredResult, StoredResult.job_id == Job.id)
        .where(Submission.batch_id == batch.id, StoredResult.id > after)
        .options(undefer(StoredResult.body))
        .order_by(StoredResult.id)
        .limit(limit)
    )
    return [(str(key).partition("\n")[2], public_id, stored) for key, public_id, stored in rows]
