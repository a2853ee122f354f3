"""Takes submissions in, and finds them again."""

import secrets

from sqlalchemy import select
from sqlalchemy.orm import Session
from sqlalchemy.orm.attributes import set_committed_value

from app.store import queue
from app.store.models import Batch, ProblemVersion, Submission, User
from kerneljudge.contract import Mode

_MAX_FILENAME_LENGTH = 200


def submit(
    session: Session,
    user: User,
    version: ProblemVersion,
    source: str,
    *,
    filename: str = "",
    mode: Mode = Mode.RANKED,
    device: str | None = None,
    entry: str | None = None,
    key: str | None = None,
    batch: Batch | None = None,
) -> Submission:
    """Raises `IntegrityError` if the user has used `key` before."""
    name = "".join(filter(str.isprintable, filename.replace("\\", "/").rpartition("/")[2]))
    submission = Submission(
        public_id=secrets.token_hex(8),
        view_key=secrets.token_urlsafe(16),
        user=user,
        batch_id=batch and batch.id,
        key=key,
        filename=name[:_MAX_FILENAME_LENGTH] or "submission.py",
        source=source,
        mode=mode,
        entry=entry,
    )
    session.add(submission)
    session.flush()
    set_committed_value(submission, "jobs", [queue.enqueue(session, submission, version, device)])
    return submission


def find_submission(session: Session, public_id: str) -> Submission | None:
    return session.scalar(select(Submission).filter_by(public_id=public_id)) if public_id.isalnum() else None


def find_by_key(session: Session, user: User, key: str) -> Submission | None:
    return session.scalar(select(Submission).filter_by(user_id=user.id, key=key))
