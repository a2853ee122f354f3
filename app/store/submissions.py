"""Takes submissions in, and finds them again."""

import secrets

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.store.models import Job, ProblemVersion, Submission, User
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
) -> Submission:
    name = "".join(filter(str.isprintable, filename.replace("\\", "/").rpartition("/")[2]))
    submission = Submission(
        public_id=secrets.token_hex(8),
        view_key=secrets.token_urlsafe(16),
        user=user,
        filename=name[:_MAX_FILENAME_LENGTH] or "submission.py",
        source=source,
        mode=mode,
        entry=entry,
        jobs=[Job(version=version, device=device)],
    )
    session.add(submission)
    session.flush()
    return submission


def find_submission(session: Session, public_id: str) -> Submission | None:
    return session.scalar(select(Submission).filter_by(public_id=public_id)) if public_id.isalnum() else None
