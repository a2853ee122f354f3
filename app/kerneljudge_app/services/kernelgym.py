"""The use cases behind the KernelGYM routes. A user's tasks are the items of one batch, named by their task ids."""

from collections.abc import Callable
from datetime import datetime

from sqlalchemy.orm import Session

from kerneljudge.contract import Result, Verdict
from kerneljudge.contract.kernelgym import GymTask
from kerneljudge.contract.service import SubmissionStatus, TokenInfo
from kerneljudge_app.services import batches, tokens
from kerneljudge_app.services.submissions import own_status
from kerneljudge_app.settings import Settings
from kerneljudge_app.store import batches as stored_batches
from kerneljudge_app.store import submissions, users
from kerneljudge_app.store.models import User
from kerneljudge_app.store.refusals import NotFound, Unauthenticated

_BATCH_KEY = "kernelgym"


def create_secret(db: Session, actor: User, label: str) -> TokenInfo:
    """Issues the secret for a base URL. Training logs often show that URL, so the secret opens no other routes."""
    batches.require_right_to_references(actor)
    made = tokens.issue(db, actor, label or "For KernelGYM", is_for_url=True)
    db.commit()
    return made


def identify(db: Session, secret: str | None) -> User:
    if (user := users.authenticate(db, secret, is_for_url=True) if secret else None) is None:
        raise Unauthenticated("Use the base URL that `kerneljudge token new --kernelgym` prints. It may be revoked.")
    batches.require_right_to_references(user)
    return user


def queue_task(
    db: Session, actor: User, task: GymTask, settings: Settings, wake: Callable[[], None], arrived_at: datetime
) -> str:
    """Queues a task, and returns its submission's id.

    A task that is sent twice is judged again only if it has changed, or if the judge failed the first time.
    """
    batch = stored_batches.open_batch(db, actor, _BATCH_KEY)
    for old in stored_batches.lock_items(db, batch, [task.task_id]).values():
        if is_passing_fault(own_status(db, actor, old).result):
            stored_batches.remove_items(db, batch, [old])
    ids = batches.add_items(
        db, actor, batch.public_id, [task.item], None, settings, wake, replace=True, arrived_at=arrived_at
    )
    return ids[task.task_id]


def status(db: Session, actor: User, task_id: str) -> SubmissionStatus:
    batch = stored_batches.find_by_key(db, actor, _BATCH_KEY)
    key = stored_batches.key_of(batch, task_id) if batch and "\0" not in task_id else None
    if (found := submissions.find_by_key(db, actor, key) if key else None) is None:
        raise NotFound("You have no task {task_id!r}.", task_id=task_id[:100])
    return own_status(db, actor, found)


def is_passing_fault(result: Result | None) -> bool:
    return result is not None and result.verdict is Verdict.JUDGE_ERROR and not result.unsound
