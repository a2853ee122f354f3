"""Batches: submissions that wait behind contestants' own, and are read back together."""

import secrets
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import bindparam, select, update
from sqlalchemy.orm import Session, selectinload, undefer, undefer_group

from kerneljudge.contract import Result
from kerneljudge.contract.batch import Item
from kerneljudge_app.store import batch_tallies, queue, submissions
from kerneljudge_app.store.database import insert_if_absent
from kerneljudge_app.store.models import Batch, Job, StoredResult, Submission, User
from kerneljudge_app.store.problems import Target

_ADD_TO_TOTAL = update(Batch).where(Batch.id == bindparam("batch")).values(total=Batch.total + bindparam("change"))


def open_batch(session: Session, user: User, key: str) -> Batch:
    """Returns the user's batch with this key, and creates it if there is none."""
    insert_if_absent(session, Batch, public_id=secrets.token_hex(8), user_id=user.id, key=key)
    return session.scalars(select(Batch).filter_by(user_id=user.id, key=key)).one()


def find_batch(session: Session, public_id: str) -> Batch | None:
    return session.scalar(select(Batch).filter_by(public_id=public_id)) if public_id.isalnum() else None


def find_by_key(session: Session, user: User, key: str) -> Batch | None:
    return session.scalar(select(Batch).filter_by(user_id=user.id, key=key))


def of_user(session: Session, user: User, limit: int, offset: int) -> Sequence[Batch]:
    newest_first = select(Batch).filter_by(user_id=user.id).order_by(Batch.id.desc())
    return session.scalars(newest_first.limit(limit).offset(offset)).all()


def first_item(session: Session, batch: Batch) -> tuple[str, datetime] | None:
    """Returns the name of the batch's first item and when it arrived, or None for an empty batch."""
    its_items = select(Submission.filename, Submission.created_at).filter_by(user_id=batch.user_id, batch_id=batch.id)
    row = session.execute(its_items.order_by(Submission.created_at, Submission.id).limit(1)).first()
    return (row.filename, row.created_at) if row else None


def key_of(batch: Batch, name: str) -> str:
    # An HTTP header cannot hold a line break, so this cannot collide with an upload's idempotency key.
    return f"{batch.public_id}\n{name}"


def lock_items(session: Session, batch: Batch, names: Sequence[str]) -> dict[str, Submission]:
    """Locks the batch's items until the transaction ends, and returns the items that have one of these names."""
    _add_to_total(session, batch, 0)
    keys = {key_of(batch, name): name for name in names}
    found = select(Submission).where(Submission.user_id == batch.user_id, Submission.key.in_(keys))
    loaded = found.options(undefer_group("code"), selectinload(Submission.jobs))
    return {keys[str(each.key)]: each for each in session.scalars(loaded)}


def add_item(
    session: Session, batch: Batch, owner: User, item: Item, target: Target, device: str | None, at: datetime | None
) -> str:
    """Adds an item to the batch and queues it. Returns the id of its submission."""
    upload = submissions.Upload.of(item.code, item.name, item.mode, key=key_of(batch, item.name))
    _add_to_total(session, batch, 1)
    return submissions.submit(
        session, owner, target.version_id, upload, device, batch=batch, at=at, admitted_in_private=target.is_private
    ).public_id


def remove_items(session: Session, batch: Batch, items: Sequence[Submission]) -> None:
    """Takes items out of the batch, which frees their names and cancels the unfinished ones. Their results are kept."""
    job_ids = [each.jobs[0].id for each in items]
    queue.cancel(session, Job.id.in_(job_ids))
    its_results = StoredResult.job_id.in_(job_ids)
    bodies = dict(session.execute(select(StoredResult.job_id, StoredResult.body).where(its_results)).all())
    endings = [(batch.id, Result.model_validate(bodies[id]) if id in bodies else None) for id in job_ids]
    session.execute(update(StoredResult).where(its_results).values(batch_id=None))
    session.execute(update(Job).where(Job.id.in_(job_ids)).values(batch_id=None))
    session.execute(update(Submission).where(Submission.id.in_([each.id for each in items])).values(key=None))
    _add_to_total(session, batch, -len(items))
    batch_tallies.count(session, endings, -1)


def _add_to_total(session: Session, batch: Batch, change: int) -> None:
    session.connection().execute(_ADD_TO_TOTAL, {"batch": batch.id, "change": change})


def results(session: Session, batch: Batch, after: int, limit: int) -> list[tuple[str, str, StoredResult]]:
    """Returns each item's name, submission id and first result, in the order in which the results were stored."""
    rows = session.execute(
        select(Submission.key, Submission.public_id, StoredResult)
        .join_from(StoredResult, Submission)
        .where(StoredResult.batch_id == batch.id, StoredResult.id > after)
        .options(undefer(StoredResult.body))
        .order_by(StoredResult.id)
        .limit(limit)
    )
    return [(str(key).partition("\n")[2], public_id, stored) for key, public_id, stored in rows]
