"""Takes submissions in, and finds them again."""

import json
import secrets
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, partial
from typing import Any, Self

from sqlalchemy import Boolean, ColumnElement, bindparam, func, insert, select, true
from sqlalchemy.orm import Session

from kerneljudge.contract import Mode, Verdict
from kerneljudge.contract.service import PastSubmission, State
from kerneljudge.contract.sizes import Sizes
from kerneljudge.contract.submission import Submission as Code
from kerneljudge.contract.submission import SubmissionFormat
from kerneljudge_app.store import caps, disturbances, queue, ranking, seals
from kerneljudge_app.store.models import (
    Batch,
    Job,
    ProblemVersion,
    RuleSet,
    StoredProblem,
    StoredResult,
    Submission,
    Unranking,
    User,
    UtcDateTime,
    now,
)

_MAX_FILENAME_LENGTH = 200
_PROBLEM_ID = select(ProblemVersion.problem_id).where(ProblemVersion.id == bindparam("version")).scalar_subquery()
_IS_PRIVATE = bindparam("admitted_in_private", type_=Boolean) | seals.is_sent_in_private(
    bindparam("sender"), _PROBLEM_ID, bindparam("sent_at", type_=UtcDateTime)
)
_INSERT = insert(Submission).values(is_private=_IS_PRIVATE).returning(Submission.id)


@dataclass(frozen=True)
class Upload:
    source: str
    filename: str = ""
    mode: Mode = Mode.RANKED
    entry: str | None = None
    key: str | None = None  # The idempotency key, by which a repeated upload is recognised.
    sizes: Sizes | None = None
    format: SubmissionFormat = SubmissionFormat.PYTHON
    other_files: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, code: Code, filename: str, mode: Mode, **more: Any) -> Self:
        return cls(filename=filename, mode=mode, **dict(code), **more)

    @property
    def code(self) -> Code:
        return Code(source=self.source, format=self.format, other_files=self.other_files, entry=self.entry)


@dataclass(frozen=True)
class Receipt:
    public_id: str
    view_key: str
    created_at: datetime


def submit(
    session: Session,
    user: User,
    version_id: int,
    upload: Upload,
    device: str | None = None,
    *,
    batch: Batch | None = None,
    at: datetime | None = None,
    admitted_in_private: bool = False,
) -> Receipt:
    """Stores an upload and queues its job. Raises `IntegrityError` if the user has used the upload's key before.

    It bypasses the ORM, for speed. An upload that was `admitted_in_private` stays private, even if its sender has since
    been removed from the contest.
    """
    name = "".join(filter(str.isprintable, upload.filename.replace("\\", "/").rpartition("/")[2]))
    receipt = Receipt(secrets.token_hex(8), new_key(), at or now())
    row = vars(upload) | vars(receipt) | {"user_id": user.id, "batch_id": batch and batch.id}
    row["filename"] = name[:_MAX_FILENAME_LENGTH] or upload.format.main_file
    row["other_files"] = json.dumps(upload.other_files, sort_keys=True, ensure_ascii=False)
    row |= {"sender": user.id, "version": version_id, "sent_at": receipt.created_at}
    row["admitted_in_private"] = admitted_in_private
    id = session.connection().execute(_INSERT, row).scalar_one()
    queue.enqueue(session, id, version_id, user.id, device, batch.id if batch else None)
    if upload.mode is Mode.RANKED:
        caps.check(session, id, version_id, receipt.created_at)
    return receipt


def new_key() -> str:
    return secrets.token_urlsafe(16)


def find_submission(session: Session, public_id: str) -> Submission | None:
    return session.scalar(select(Submission).filter_by(public_id=public_id)) if public_id.isalnum() else None


def past(
    session: Session,
    user: User | None,
    problem: str | None,
    limit: int,
    offset: int = 0,
    *,
    among: ColumnElement[bool] | None = None,
) -> list[PastSubmission]:
    """Lists one user's submissions or everyone's, newest first.

    Batches' items are left out unless `among` selects them.
    """
    of_job = (Job.state, func.coalesce(StoredResult.device_name, Job.device).label("device"))
    # With a user, this is the order of an index. Sorting by id alone would make SQLite read everyone's submissions.
    newest_first = (Submission.created_at.desc(), Submission.id.desc()) if user else (Submission.id.desc(),)
    rows = (
        select(Submission.public_id.label("id"), Submission.created_at.label("submitted_at"), *of_job)
        .add_columns(Submission.filename, Submission.mode, User.name.label("user"), StoredProblem.slug.label("problem"))
        .add_columns(StoredResult.verdict, func.coalesce(StoredResult.ranked_us, StoredResult.time_us).label("time_us"))
        .add_columns(StoredResult.speedup, ProblemVersion.problem_id, ProblemVersion.digest)
        .add_columns(Unranking.reason.label("unranked"), disturbances.HAS_PENDING_RESULT.label("is_pending"))
        .join_from(Submission, User)
        .join(Job, (Job.submission_id == Submission.id) & Job.is_current)
        .join(ProblemVersion, ProblemVersion.id == Job.version_id)
        .join(StoredProblem)
        .outerjoin(StoredResult, StoredResult.job_id == Job.id)
        .outerjoin(Unranking, Unranking.submission_id == Submission.id)
        .where(Submission.batch_id.is_(None) if among is None else among)
        .where(Submission.user_id == user.id if user else true())
        .where(StoredProblem.slug == problem if problem else true())
        .order_by(*newest_first)
    )
    baseline_of = cache(partial(ranking.baseline_of, session))
    found = []
    for row in session.execute(rows.limit(limit).offset(offset)).all():
        baseline_us = row.time_us and baseline_of(RuleSet(row.problem_id, row.digest), row.device)
        speedup = baseline_us / row.time_us if baseline_us else row.speedup
        pending = {"state": State.DONE, "verdict": Verdict.ACCEPTED} if row.is_pending else {}
        found.append(PastSubmission.model_validate({**row._mapping, "speedup": speedup, **pending}))
    return found


def solved(session: Session, user: User) -> set[int]:
    """Returns the ids of the problems for which the user has an accepted, ranked submission."""
    accepted = (
        select(ProblemVersion.problem_id)
        .join_from(Submission, Job, (Job.submission_id == Submission.id) & Job.is_current)
        .join(ProblemVersion, ProblemVersion.id == Job.version_id)
        .join(StoredResult, (StoredResult.job_id == Job.id) & (StoredResult.verdict == Verdict.ACCEPTED))
        .where(Submission.user_id == user.id, Submission.batch_id.is_(None), Submission.mode == Mode.RANKED)
        .where(~ranking.IS_UNRANKED)
    )
    return set(session.scalars(accepted.distinct()))


def find_by_key(session: Session, user: User, key: str) -> Submission | None:
    return session.scalar(select(Submission).filter_by(user_id=user.id, key=key))
