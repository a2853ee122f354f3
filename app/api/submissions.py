from collections.abc import AsyncIterator
from http import HTTPStatus
from typing import Annotated

import anyio
from fastapi import APIRouter, Form, Header, HTTPException, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from sqlalchemy.exc import IntegrityError, SQLAlchemyError
from sqlalchemy.orm import Session

from app import access, admission, lookup, showing
from app.access import Caller, Db, Viewer
from app.lookup import NamedSubmission
from app.store import audit, queue, results, submissions
from app.store.models import Job, Submission, User
from kerneljudge.contract import MAX_SOURCE_BYTES, Mode, Result, UnusableSubmission, check_entry, decode_source
from kerneljudge.contract.service import FINAL_STATES, State, SubmissionStatus

_RUNNING_POLL_S, _QUEUED_POLL_S, _KEEP_ALIVE_S = 0.1, 0.5, 15

router = APIRouter(prefix="/submissions", tags=["submissions"])
uploads = APIRouter(
    prefix="/submissions", tags=["submissions"], route_class=admission.admitting(admission.within_limits)
)

IdempotencyKey = Annotated[
    str | None, Header(max_length=200, pattern="^[ -~]*$", description="Sending it again returns the first submission")
]


@uploads.post("", status_code=HTTPStatus.ACCEPTED)
def create_submission(
    request: Request,
    response: Response,
    db: Db,
    caller: Caller,
    problem: Annotated[str, Form()],
    file: UploadFile,
    mode: Annotated[Mode, Form()] = Mode.RANKED,
    device: Annotated[str | None, Form(description="`cuda`, `cpu`, or a model. By default a GPU, if any")] = None,
    entry: Annotated[str | None, Form(description="The class or function to call, in place of ModelNew")] = None,
    idempotency_key: IdempotencyKey = None,
) -> SubmissionStatus:
    """Queues a file. It is committed before this answers."""
    version, key = lookup.find_problem(db, problem), idempotency_key or None
    upload = file.file.read(MAX_SOURCE_BYTES + 1)
    try:
        source, entry = decode_source(upload), check_entry(entry) if entry else None
    except UnusableSubmission as error:
        is_too_large = len(upload) > MAX_SOURCE_BYTES
        code = HTTPStatus.REQUEST_ENTITY_TOO_LARGE if is_too_large else HTTPStatus.UNPROCESSABLE_ENTITY
        raise HTTPException(code, str(error)) from error
    device, filename = lookup.check_device(db, device), file.filename or ""
    admission.within_limits(request, db, caller)  # again, since many uploads can be let in before one is stored
    try:
        submission = submissions.submit(
            db, caller, version, source, filename=filename, mode=mode, device=device, entry=entry, key=key
        )
    except IntegrityError:
        db.rollback()
        if not (key and (earlier := submissions.find_by_key(db, caller, key))):
            raise
        submission, first = earlier, earlier.jobs[0]
        sent = (first.version.problem_id, first.device, earlier.source, earlier.mode, earlier.entry)
        if sent != (version.problem_id, device, source, mode, entry):
            raise HTTPException(HTTPStatus.CONFLICT, "That Idempotency-Key was used for another upload.") from None
    status = showing.status_of(submission, caller)
    db.commit()
    request.app.state.wake_workers()
    response.headers["Location"] = f"{request.url.path}/{status.id}"
    return status


@router.get("/{id}")
def get_submission(db: Db, submission: NamedSubmission, viewer: Viewer) -> SubmissionStatus:
    return showing.live_status(db, submission, viewer)


@router.get("/{id}/source", response_class=Response)
def get_source(submission: NamedSubmission, caller: Caller) -> Response:
    _require_owner(submission, caller)
    return Response(submission.source, media_type="text/plain")


@router.get("/{id}/results")
def list_results(submission: NamedSubmission, viewer: Viewer) -> list[Result]:
    """Its first result, and that of each rejudge that was applied to it."""
    is_private = showing.may_see_private(submission, viewer)
    return [showing.result_for(result, viewer, is_private=is_private) for result in results.history(submission)]


@router.post("/{id}/cancel")
def cancel_submission(db: Db, submission: NamedSubmission, caller: Caller) -> SubmissionStatus:
    """Waiting or running. Time that it has had on a worker is charged."""
    _require_owner(submission, caller)
    if queue.cancel(db, Job.id == submission.job.id) and caller.id != submission.user_id:
        audit.record(db, caller, "cancel", submission.public_id)
    db.commit()
    db.refresh(submission.job)
    if submission.job.state is State.DONE:
        raise HTTPException(HTTPStatus.CONFLICT, "The submission has been judged, so it cannot be cancelled.")
    return showing.status_of(submission, caller)


@router.get("/{id}/events", response_class=StreamingResponse)
def stream_events(request: Request, submission: NamedSubmission, viewer: Viewer) -> StreamingResponse:
    """Server-sent events: the submission's status whenever it changes, until it is done or cancelled."""
    events = _events(request, submission.public_id, viewer and User(id=viewer.id, role=viewer.role))
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(events, media_type="text/event-stream", headers=headers)


async def _events(request: Request, id: str, viewer: User | None) -> AsyncIterator[str]:
    def read(db: Session) -> SubmissionStatus:
        with db:
            return showing.live_status(db, lookup.find_submission(db, id), viewer)

    last, sent_s = None, anyio.current_time()
    while True:
        try:
            async with access.open_session(request) as db:
                status = await run_in_threadpool(read, db)
        except SQLAlchemyError:
            return  # a client connects again
        if status != last or anyio.current_time() > sent_s + _KEEP_ALIVE_S:
            yield f"data: {status.model_dump_json()}\n\n" if status != last else ":\n\n"
            last, sent_s = status, anyio.current_time()
        if status.state in FINAL_STATES:
            return
        await anyio.sleep(_QUEUED_POLL_S if (status.position or 0) > 1 else _RUNNING_POLL_S)


def _require_owner(submission: Submission, caller: User) -> None:
    if not showing.may_see_private(submission, caller):
        raise HTTPException(HTTPStatus.FORBIDDEN, "This is for the submission's owner, and for organizers.")
