from http import HTTPStatus

from fastapi import APIRouter, Request

from kerneljudge.contract.service import RejudgeStatus
from kerneljudge_app.http.dependencies import Db, Organizer
from kerneljudge_app.http.lookup import Id, Limit, NamedProblem, Offset
from kerneljudge_app.services import rejudges

router = APIRouter(tags=["rejudges"])


@router.post("/problems/{slug}/rejudges", status_code=HTTPStatus.ACCEPTED)
def create_rejudge(request: Request, db: Db, organizer: Organizer, version: NamedProblem) -> RejudgeStatus:
    """For organizers. Queues the problem's ranked submissions again, behind contestants' uploads.

    If the problem already has an open rejudge, that one is returned.
    """
    return rejudges.start(db, organizer, version, request.app.state.wake_workers)


@router.get("/rejudges/{id}")
def get_rejudge(db: Db, organizer: Organizer, id: Id, limit: Limit = 100, offset: Offset = 0) -> RejudgeStatus:
    """For organizers. Returns a rejudge's progress, its `changes`, and the `boards` that it would make.

    Only `changes` is paged.
    """
    return rejudges.status_of(db, organizer, id, limit, offset)


@router.post("/rejudges/{id}/apply")
def apply_rejudge(request: Request, db: Db, organizer: Organizer, id: Id) -> RejudgeStatus:
    """For organizers. Makes a finished rejudge's results count. The old results are kept."""
    return rejudges.apply(db, organizer, id, request.app.state.wake_workers)


@router.delete("/rejudges/{id}")
def discard_rejudge(db: Db, organizer: Organizer, id: Id) -> RejudgeStatus:
    """For organizers. Stops a rejudge, and drops its results."""
    return rejudges.discard(db, organizer, id)
