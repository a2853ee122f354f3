from collections.abc import AsyncIterator
from http import HTTPStatus
from typing import Annotated

import anyio
from fastapi import APIRouter, Form, Header, Query, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from kerneljudge.contract import MAX_SOURCE_BYTES, Mode, Phase, Result
from kerneljudge.contract.problem import Slug
from kerneljudge.contract.service import FINAL_STATES, PastSubmission, SubmissionStatus
from kerneljudge_app.http import dependencies, upload_limits
from kerneljudge_app.http.dependencies import Caller, Credentials, Db, Viewer
from kerneljudge_app.http.lookup import Limit, NamedSubmission, Offset, RejudgeId
from kerneljudge_app.services import submissions, uploads, visibility
from kerneljudge_app.services.visibility import Access
from kerneljudge_app.store.models import User
from kerneljudge_app.store.refusals import NotFound
from kerneljudge_app.store.submissions import Upload

_RUNNING_POLL_S, _QUEUED_POLL_S, _KEEP_ALIVE_S = 0.1, 0.5, 15
_TIMING_POLL_S = 0.025  # the verdict is near, and each device times one submission at once

router = APIRouter(prefix="/submissions", tags=["submissions"])
upload_router = APIRouter(
    prefix="/submissions", tags=["submissions"], route_class=upload_limits.admitting(upload_limits.within_limits)
)

IdempotencyKey = Annotated[
    str | None, Header(max_length=200, pattern="^[ -~]*$", description="Sending it again returns the first submission")
]


@upload_router.post("", status_code=HTTPStatus.ACCEPTED)
def create_submission(
    request: Request,
    response: Response,
    db: Db,
    credentials: Credentials,
    problem: Annotated[str, Form()],
    file: UploadFile,
    mode: Annotated[Mode, Form()] = Mode.RANKED,
    device: Annotated[str | None, Form(description="`cuda`, `cpu`, or a model. By default a GPU, if any")] = None,
    entry: Annotated[str | None, Form(description="The class or function to call, in place of ModelNew")] = None,
    idempotency_key: IdempotencyKey = None,
) -> SubmissionStatus:
    """Queues a file. It is committed before this answers."""
    caller = dependencies.require_caller(
        dependencies.identify(db, credentials)
    )  # as a dependency it would take a thread too
    source, entry = uploads.read_upload(file.file.read(MAX_SOURCE_BYTES + 1), entry)
    upload = Upload(source, file.filename or "", mode, entry, idempotency_key or None)
    state = request.app.state
    status = uploads.submit(db, caller, problem, upload, device, state.settings, state.wake_workers)
    response.headers["Location"] = f"{request.url.path}/{status.id}"
    return status


@router.get("")
def list_submissions(
    db: Db,
    caller: Caller,
    problem: Slug | None = None,
    everyone: Annotated[bool, Query(description="For organizers")] = False,
    limit: Limit = 100,
    offset: Offset = 0,
) -> list[PastSubmission]:
    """Your own, newest first. A batch's are left out."""
    return submissions.listed(db, caller, problem, limit, offset, everyone=everyone)


@router.get("/{id}")
def get_submission(db: Db, visible: NamedSubmission, rejudge: RejudgeId = None) -> SubmissionStatus:
    return submissions.status_of(db, visible, submissions.job_for(visible, rejudge))


@router.get("/{id}/source", response_class=Response)
def get_source(visible: NamedSubmission, viewer: Viewer) -> Response:
    return Response(visibility.require(viewer, visible, Access.SOURCE).source, media_type="text/plain")


@router.get("/{id}/results")
def list_results(visible: NamedSubmission) -> list[Result]:
    """Its first result, and that of each rejudge that was applied to it."""
    return submissions.history(visible)


@router.post("/{id}/cancel")
def cancel_submission(db: Db, caller: Caller, visible: NamedSubmission) -> SubmissionStatus:
    """Waiting or running. Time that it has had on a worker is charged."""
    return submissions.cancel(db, caller, visible)


@router.delete("/{id}/key")
def revoke_link(db: Db, caller: Caller, visible: NamedSubmission) -> SubmissionStatus:
    """Links with its present key stop showing the source. The answer's `page` has a new key."""
    return submissions.revoke_link(db, caller, visible)


@router.get("/{id}/events", response_class=StreamingResponse)
def stream_events(request: Request, visible: NamedSubmission, viewer: Viewer) -> StreamingResponse:
    """Server-sent events: the submission's status whenever it changes, until it is done or cancelled."""
    events = _events(request, visible.submission.public_id, viewer and User(id=viewer.id, role=viewer.role))
    return StreamingResponse(events, media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})


async def _events(request: Request, id: str, viewer: User | None) -> AsyncIterator[str]:
    def read(db: Session) -> SubmissionStatus:
        with db:  # its access is found anew each time, since a freeze can be moved to before it
            key = request.query_params.get("key", "")
            return submissions.status_of(db, visibility.find_submission(db, viewer, id, key))

    last, sent_s = None, anyio.current_time()
    while True:
        try:
            async with dependencies.open_session(request) as db:
                status = await run_in_threadpool(read, db)
        except (SQLAlchemyError, NotFound):
            return  # a client connects again
        if status != last or anyio.current_time() > sent_s + _KEEP_ALIVE_S:
            yield f"data: {status.model_dump_json()}\n\n" if status != last else ":\n\n"
            last, sent_s = status, anyio.current_time()
        if status.state in FINAL_STATES:
            return
        await anyio.sleep(_poll_s(status))


def _poll_s(status: SubmissionStatus) -> float:
    if status.phase is Phase.TIMING:
        return _TIMING_POLL_S
    return _QUEUED_POLL_S if (status.position or 0) > 1 else _RUNNING_POLL_S
