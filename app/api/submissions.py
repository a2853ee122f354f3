from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, BackgroundTasks, Form, HTTPException, Request, Response, UploadFile

from app.lookup import (
    Caller,
    Db,
    NamedSubmission,
    Viewer,
    check_device,
    find_problem,
    may_see_private,
    result_for,
    status_of,
)
from app.store import results, submissions
from kerneljudge.contract import (
    MAX_SOURCE_BYTES,
    Mode,
    Result,
    UnusableSubmission,
    check_entry,
    decode_source,
)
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
    submission = submissions.submit(
        db,
        caller,
        version,
        source,
        filename=file.filename or "",
        mode=mode,
        device=check_device(db, device),
        entry=entry,
    )
    status = status_of(submission, caller)
    db.commit()
    background.add_task(request.app.state.wake_workers)
    response.headers["Location"] = f"{request.url.path}/{status.id}"
    return status


@router.get("/{id}")
def get_submission(submission: NamedSubmission, viewer: Viewer) -> SubmissionStatus:
    return status_of(submission, viewer)


@router.get("/{id}/results")
def list_results(submission: NamedSubmission, viewer: Viewer) -> list[Result]:
    """Its first result, and that of each rejudge that was applied to it."""
    is_private = may_see_private(submission, viewer)
    return [result_for(result, viewer, is_private=is_private) for result in results.history(submission)]
