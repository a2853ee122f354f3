from collections.abc import AsyncGenerator
from contextlib import aclosing
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Form, Header, Query, Request, Response, UploadFile
from fastapi.responses import StreamingResponse

from kerneljudge.contract import MAX_SOURCE_BYTES, Mode, Result
from kerneljudge.contract.counters import unpack_report
from kerneljudge.contract.problem import Slug
from kerneljudge.contract.service import FINAL_STATES, PastSubmission, SubmissionStatus
from kerneljudge.contract.uploads import download_of
from kerneljudge_app.http import dependencies, streams, upload_limits
from kerneljudge_app.http.arrival import arrived_at
from kerneljudge_app.http.dependencies import Caller, Credentials, Db, Viewer
from kerneljudge_app.http.lookup import Limit, NamedSubmission, Offset, RejudgeId
from kerneljudge_app.services import submissions, uploads, visibility
from kerneljudge_app.services.visibility import Access
from kerneljudge_app.store.refusals import NotFound
from kerneljudge_app.store.submissions import Upload

_PING_S = 15

router = APIRouter(prefix="/submissions", tags=["submissions"])
upload_router = APIRouter(
    prefix="/submissions", tags=["submissions"], route_class=upload_limits.admitting(upload_limits.within_limits)
)

IdempotencyKey = Annotated[
    str | None, Header(max_length=200, pattern="^[ -~]*$", description="A repeat returns the first submission")
]


@upload_router.post("", status_code=HTTPStatus.ACCEPTED)
def create_submission(
    request: Request,
    response: Response,
    db: Db,
    credentials: Credentials,
    problem: Annotated[str, Form(description="The problem's slug")],
    file: UploadFile,
    mode: Annotated[Mode, Form()] = Mode.RANKED,
    device: Annotated[str | None, Form(description="`cuda`, `cpu`, or a model. By default a GPU, if any")] = None,
    entry: Annotated[str | None, Form(description="The class or function to call, in place of ModelNew")] = None,
    sizes: Annotated[str | None, Form(description="Sizes such as `ROWS=1000, SHAPE=8x64`. Never ranked")] = None,
    idempotency_key: IdempotencyKey = None,
) -> SubmissionStatus:
    """Queues a Python, `.cu` or `.cpp` file, or a zip archive of several files.

    The file's name says which it is. The submission is stored before the answer, which has its `id`, `state` and
    `page`.
    """
    caller = dependencies.require_caller(
        dependencies.identify(db, credentials)
    )  # as a dependency it would take a thread too
    code = uploads.read_upload(file.file.read(MAX_SOURCE_BYTES + 1), file.filename or "", entry)
    upload = Upload.of(code, file.filename or "", mode, key=idempotency_key or None, sizes=uploads.read_sizes(sizes))
    state = request.app.state
    status = uploads.submit(
        db, caller, problem, upload, device, state.settings, state.wake_workers, arrived_at(request)
    )
    response.headers["Location"] = f"{request.url.path}/{status.id}"
    return status


@router.get("")
def list_submissions(
    db: Db,
    caller: Caller,
    problem: Slug | None = None,
    everyone: Annotated[bool, Query(description="For organizers: list all users' submissions")] = False,
    limit: Limit = 100,
    offset: Offset = 0,
) -> list[PastSubmission]:
    """Lists your submissions, newest first. Those sent in a batch are left out."""
    return submissions.listed(db, caller, problem, limit, offset, everyone=everyone)


@router.get("/{id}")
def get_submission(db: Db, visible: NamedSubmission, rejudge: RejudgeId = None) -> SubmissionStatus:
    """Returns a submission's status, with its `result` once it is done.

    `state` is `queued`, `running`, `done` or `cancelled`. A queued submission has a `position`. A running one has a
    `phase`, and `why_stock` if it needs the slow stock build. A time that may be ranked has a `confirmation`, with a
    `state`, a `message` and at last the ranked `time_us`. Ask again while that state is `confirming`.
    """
    return submissions.status_of(db, visible, submissions.job_for(visible, rejudge))


@router.get("/{id}/source", response_class=Response)
def get_source(visible: NamedSubmission, viewer: Viewer) -> Response:
    """Returns the submission's main file, to those who may see its source."""
    return Response(visibility.require(viewer, visible, Access.SOURCE).source, media_type="text/plain")


@router.get("/{id}/archive", response_class=Response)
def get_archive(visible: NamedSubmission, viewer: Viewer) -> Response:
    """Returns all its files as a zip archive that can be sent again, to those who may see its source."""
    submission = visibility.require(viewer, visible, Access.SOURCE)
    headers = {"Content-Disposition": f'attachment; filename="submission-{submission.public_id}.zip"'}
    return Response(download_of(submission.code), media_type="application/zip", headers=headers)


@router.get("/{id}/report", response_class=Response)
def get_report(db: Db, visible: NamedSubmission, viewer: Viewer) -> Response:
    """Returns Nsight Compute's report from the mode `profile`, to those who may see the source.

    The report was written inside the submission's own sandbox.
    """
    submission = visibility.require(viewer, visible, Access.SOURCE)
    result = submissions.status_of(db, visible, submission.job).result
    if not (result and result.profile_report):
        raise NotFound("This submission has no report from Nsight Compute.")
    headers = {"Content-Disposition": f'attachment; filename="submission-{submission.public_id}.ncu-rep"'}
    return Response(unpack_report(result.profile_report), media_type="application/octet-stream", headers=headers)


@router.get("/{id}/results")
def list_results(visible: NamedSubmission) -> list[Result]:
    """Lists the submission's first result, and that of each rejudge that was applied to it."""
    return submissions.history(visible)


@router.post("/{id}/cancel")
def cancel_submission(db: Db, caller: Caller, visible: NamedSubmission) -> SubmissionStatus:
    """Cancels a waiting or running submission. Its owner and organizers may do so.

    The time that it has already had on a worker is charged.
    """
    return submissions.cancel(db, caller, visible)


@router.delete("/{id}/key")
def revoke_link(db: Db, caller: Caller, visible: NamedSubmission) -> SubmissionStatus:
    """Stops links with the submission's present `key` from showing its source.

    Its owner and organizers may do so. The answer's `page` has a new key.
    """
    return submissions.revoke_link(db, caller, visible)


@router.get("/{id}/events", response_class=StreamingResponse)
def stream_events(request: Request, visible: NamedSubmission, viewer: Viewer) -> Response:
    """Sends the submission's status as a server-sent event whenever it changes.

    The stream ends when the submission is done or cancelled. It does not wait for a confirmation.
    """
    statuses = streams.statuses(request, viewer, visible.submission.public_id, request.query_params.get("key", ""))

    async def events() -> AsyncGenerator[bytes]:
        async with aclosing(statuses):
            async for status in statuses:
                yield streams.event(status.model_dump_json())
                if status.state in FINAL_STATES:
                    return

    return streams.respond(events(), _PING_S)
