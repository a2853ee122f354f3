"""From an upload to a queued submission, for the API and the site."""

from http import HTTPStatus

from fastapi import HTTPException, Request
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from kerneljudge.contract import MAX_SOURCE_BYTES, UnusableSubmission, check_entry, decode_source
from kerneljudge.contract.service import State, SubmissionStatus
from kerneljudge_app.http import lookup, upload_limits
from kerneljudge_app.services import visibility
from kerneljudge_app.store import devices, problems, submissions
from kerneljudge_app.store.models import User
from kerneljudge_app.store.refusals import Conflict
from kerneljudge_app.store.submissions import Upload


def read_upload(content: bytes | str, entry: str | None) -> tuple[str, str | None]:
    """The source and the entry."""
    try:
        return decode_source(content), check_entry(entry) if entry else None
    except UnusableSubmission as error:
        is_too_large = len(content) > MAX_SOURCE_BYTES
        code = HTTPStatus.REQUEST_ENTITY_TOO_LARGE if is_too_large else HTTPStatus.UNPROCESSABLE_ENTITY
        raise HTTPException(code, str(error)) from error


def take(
    request: Request, db: Session, caller: User, slug: str, upload: Upload, device: str | None
) -> SubmissionStatus:
    """Commits. With no `device`, it goes to the one that the caller's contest is ranked on, if there is such."""
    upload_limits.within_limits(request, db, caller)
    if (target := problems.target(db, slug, caller)) is None:
        raise lookup.no_problem(db, caller, slug)
    device = devices.check_device(db, device) or target.device
    try:
        receipt = submissions.submit(db, caller, target.version_id, upload, device)
        db.commit()
    except IntegrityError:
        db.rollback()
        if not (upload.key and (earlier := submissions.find_by_key(db, caller, upload.key))):
            raise
        first = earlier.jobs[0]
        sent = (first.version.problem_id, first.device, earlier.source, earlier.mode, earlier.entry)
        if sent != (target.problem_id, device, upload.source, upload.mode, upload.entry):
            raise Conflict("That Idempotency-Key was used for another upload.") from None
        return visibility.status_of(db, earlier, caller)
    request.app.state.wake_workers()
    return SubmissionStatus(
        id=receipt.public_id,
        state=State.QUEUED,
        phase=None,
        result=None,
        problem=slug,
        user=caller.name,
        mode=upload.mode,
        device=device,
        entry=upload.entry,
        submitted_at=receipt.created_at,
        page=visibility.page_of(receipt.public_id, receipt.view_key),
    )
