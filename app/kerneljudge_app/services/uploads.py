"""Turns an upload into a queued submission, for both the API and the site."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta

from sqlalchemy import bindparam, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from kerneljudge.contract import DeviceKind, Mode, UnusableSubmission, decode_source
from kerneljudge.contract.phrases import Phrase
from kerneljudge.contract.service import State, SubmissionStatus
from kerneljudge.contract.sizes import Sizes, UnusableSizes, mode_for, own_case, parse_sizes
from kerneljudge.contract.submission import Submission as Code
from kerneljudge.contract.submission import SubmissionFormat, SubmissionTooLarge
from kerneljudge.contract.uploads import read_submission
from kerneljudge_app.services import visibility
from kerneljudge_app.services.submissions import own_status, page_of
from kerneljudge_app.settings import Settings
from kerneljudge_app.store import devices, finals, submissions, usage
from kerneljudge_app.store.models import Job, ProblemVersion, Submission, User, now
from kerneljudge_app.store.refusals import Conflict, Invalid, TooLarge, TooMany
from kerneljudge_app.store.submissions import Upload

_MINUTE = timedelta(minutes=1)
_FULL_QUEUE_RETRY_S = 30

_NTH_LATEST_UPLOAD = (
    select(Submission.created_at)
    .where(Submission.user_id == bindparam("user"), Submission.batch_id.is_(None))
    .where(Submission.created_at > bindparam("since"))
    .order_by(Submission.created_at.desc())
    .offset(bindparam("uploads"))
)
_NTH_WAITING = (
    select(Job.turn).where(Job.user_id == bindparam("user"), Job.state == State.QUEUED).offset(bindparam("jobs"))
)
_LIMITS_REACHED = select(*(each.limit(1).scalar_subquery() for each in (_NTH_LATEST_UPLOAD, _NTH_WAITING)))


def read_upload(content: bytes | str, filename: str, entry: str | None) -> Code:
    """Reads an uploaded source file or zip archive, and refuses one that cannot be used."""
    with _refusing():
        return read_submission(content, filename, entry or None)


def read_pasted(db: Session, actor: User, text: str, format: SubmissionFormat, entry: str, edited: str) -> Code:
    """Reads code that was typed into the editor.

    If `edited` is a submission's id, the text replaces that submission's main file, and its other files are kept.
    """
    other_files = {}
    if edited:
        visible = visibility.find_submission(db, actor, edited)
        other_files = visibility.require(actor, visible, visibility.Access.SOURCE).code.other_files
    with _refusing():
        return Code.of(decode_source(text), format, other_files, entry or None)


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except UnusableSubmission as error:
        refusal = TooLarge if isinstance(error, SubmissionTooLarge) else Invalid
        raise refusal(str(error)) from error


def default_device(db: Session, format: SubmissionFormat) -> str | None:
    """Returns the device of an upload that names none.

    C++ goes to a CPU, unless no worker has one. Any other format gets None, which leaves the choice to the queue, and
    the queue prefers a GPU.
    """
    if format is SubmissionFormat.CPP and DeviceKind.CPU in (devices.known_devices(db) or list(DeviceKind)):
        return DeviceKind.CPU.value
    return None


def read_sizes(text: str | None) -> Sizes | None:
    try:
        return parse_sizes(text or "") or None
    except UnusableSizes as error:
        raise Invalid(str(error)) from error


def submit(
    db: Session,
    actor: User,
    slug: str,
    upload: Upload,
    device: str | None,
    settings: Settings,
    wake: Callable[[], None],
    arrived_at: datetime | None = None,
) -> SubmissionStatus:
    """Checks the limits, stores an upload, queues its job and wakes the workers.

    Without `device`, the upload goes to the device of the actor's running contest, if that names one. It is stamped
    `arrived_at`, and is admitted according to which contests were running at that moment.
    """
    check_limits(db, settings, actor, key=upload.key)
    target = visibility.find_target(db, actor, slug, arrived_at)
    device = devices.check_device(db, device) or target.device or default_device(db, upload.format)
    if upload.sizes:
        _check_sizes(db.get_one(ProblemVersion, target.version_id), upload.sizes)
        upload = replace(upload, mode=mode_for(upload.mode, upload.sizes))
    try:
        finals.reopen_for_upload(db, actor, target.problem_id, arrived_at)
        receipt = submissions.submit(
            db, actor, target.version_id, upload, device, at=arrived_at, admitted_in_private=target.is_private
        )
        db.commit()
    except IntegrityError:
        db.rollback()
        if not (upload.key and (earlier := submissions.find_by_key(db, actor, upload.key))):
            raise
        first = earlier.jobs[0]
        sent = (first.version.problem_id, first.device, earlier.code, earlier.mode, earlier.sizes)
        if sent != (target.problem_id, device, upload.code, upload.mode, upload.sizes):
            raise Conflict("That Idempotency-Key was used for another upload.") from None
        return own_status(db, actor, earlier)
    wake()
    return SubmissionStatus(
        id=receipt.public_id,
        state=State.QUEUED,
        phase=None,
        result=None,
        problem=slug,
        user=actor.name,
        mode=upload.mode,
        device=device,
        entry=upload.entry,
        submitted_at=receipt.created_at,
        page=page_of(receipt.public_id, receipt.view_key),
    )


def profile(
    db: Session, actor: User, visible: visibility.VisibleSubmission, settings: Settings, wake: Callable[[], None]
) -> SubmissionStatus:
    """Submits the same code again in profile mode, which lists its kernels."""
    old = visibility.require(actor, visible, visibility.Access.SOURCE)
    upload = Upload.of(old.code, old.filename, Mode.PROFILE, sizes=old.sizes)
    return submit(db, actor, old.job.version.owner.slug, upload, old.job.device, settings, wake)


def check_limits(
    db: Session, settings: Settings, user: User, *, key: str | None = None, is_batch: bool = False
) -> None:
    """Raises `TooMany` if the user has reached a limit on uploads, waiting jobs or GPU seconds.

    An upload that repeats an earlier one's idempotency `key` adds no work, so it is let through.
    """
    try:
        _check_limits(db, settings, user, is_batch=is_batch)
    except TooMany:
        if not (key and key.isprintable() and submissions.find_by_key(db, user, key)):
            raise


def _check_sizes(version: ProblemVersion, sizes: Sizes) -> None:
    try:
        own_case(version.problem, sizes)
    except UnusableSizes as error:
        raise Invalid(str(error)) from error


def _check_limits(db: Session, settings: Settings, user: User, *, is_batch: bool) -> None:
    since = now() - _MINUTE
    counts = {"uploads": settings.uploads_per_minute - 1, "jobs": settings.max_waiting - 1}
    oldest, last_turn = db.connection().execute(_LIMITS_REACHED, {"user": user.id, "since": since, **counts}).one()
    if oldest and not is_batch:
        reason = Phrase(
            "The limit is {limit} uploads a minute. For many files, use a batch.", limit=settings.uploads_per_minute
        )
        raise TooMany(reason, (oldest - since).total_seconds())
    if last_turn is not None:
        reason = Phrase("You have {count:,} submissions waiting, which is the limit.", count=settings.max_waiting)
        raise TooMany(reason, _FULL_QUEUE_RETRY_S)
    budgets = settings.budgets
    own = Phrase("Your budget of {seconds:,g} GPU seconds a day is spent. It is renewed at midnight UTC.")
    shared = Phrase("The service's budget of {seconds:,g} GPU seconds a day is spent. It is renewed at midnight UTC.")
    for template, user_id, budget_s in ((own, user.id, budgets.user_s), (shared, usage.ALL, budgets.total_s)):
        if budget_s and usage.spent_s(db, user_id) >= budget_s:
            reason = Phrase(template, seconds=budget_s)
            raise TooMany(reason, -time.time() % usage.DAY_S)
