from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, BackgroundTasks, Form, HTTPException, Request, Response, UploadFile

from app.lookup import Caller, Db, NamedSubmission, Viewer, find_problem, status_of
from app.store import devices, submissions
from kerneljudge.contract import MAX_SOURCE_BYTES, DeviceKind, Mode, UnusableSubmission, check_entry, decode_source
from kerneljudge.contract.service import SubmissionStatus

router = APIRouter(prefix="/submissions", tags=["submissions"])


@router.post("", status_code=HTTPStatus.ACCEPTED)
def create_submission(
    request: Request,
    response: Response,
    background: BackgroundTasks,
    db: Db,
    caller: Caller,
    problem: Annotated[str, Form()],
    file: UploadFile,
    mode: Annotated[Mode, Form()] = Mode.RANKED,
    device: Annotated[str | None, Form(description="`cuda`, `cpu`, or a model. By default a GPU, if any")] = None,
    entry: Annotated[str | None, Form(description="The class or function to call, in place of ModelNew")] = None,
) -> SubmissionStatus:
    """Queues a file. It is committed before this answers."""
    version = find_problem(db, problem)
    upload = file.file.read(MAX_SOURCE_BYTES + 1)
    try:
        source, entry = decode_source(upload), check_entry(entry) if entry else None
    except UnusableSubmission as error:
        is_too_large = len(upload) > MAX_SOURCE_BYTES
        code = HTTPStatus.REQUEST_ENTITY_TOO_LARGE if is_too_large else HTTPStatus.UNPROCESSABLE_ENTITY
        raise HTTPException(code, str(error)) from error
    # Until the first worker starts, a job for either kind of device is kept for it.
    if device and device not in (known := devices.known_devices(db) or list(DeviceKind)):
        reason = f"No worker has the device {device[:100]!r}. Leave it out, or choose one of: {', '.join(known)}."
        raise HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, reason)
    submission = submissions.submit(
        db, caller, version, source, filename=file.filename or "", mode=mode, device=device or None, entry=entry
    )
    status = status_of(submission, caller)
    db.commit()
    background.add_task(request.app.state.wake_workers)
    response.headers["Location"] = f"{request.url.path}/{status.id}"
    return status


@router.get("/{id}")
def get_submission(submission: NamedSubmission, viewer: Viewer) -> SubmissionStatus:
    return status_of(submission, viewer)
