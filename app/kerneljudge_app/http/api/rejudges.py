from http import HTTPStatus

from fastapi import APIRouter, Request

from kerneljudge.contract.service import RejudgeStatus
from kerneljudge_app.http.dependencies import Db, Organizer
from kerneljudge_app.http.lookup import Id, Limit, NamedProblem, Offset
from kerneljudge_app.services import rejudges

router = APIRouter(tags=["rejudges"])


@router.post("/problems/{slug}/rejudges", status_code=HTTPStatus.ACCEPTED)
def create_rejudge(request: Request, db: Db, organizer: Organizer, version: NamedProblem) -> RejudgeStatus:
    """Queues every ranked submission again, behind contestants' uploads. If a rejudge is open, that is returned."""
    return rejudges.start(db, organizer, version, request.app.state.wake_workers)


@router.get("/rejudges/{id}")
def get_rejudge(db: Db, organizer: Organizer, id: Id, limit: Limit = 100, offset: Offset = 0) -> RejudgeStatus:
    """How far it is, and what it would change. `limit` and `offset` page `changes`."""
    return rejudges.status_of(db, organizer, id, limit, offset)


@router.post("/rejudges/{id}/apply")
def apply_rejudge(request: Request, db: Db, organizer: Organizer, id: Id) -> RejudgeStatus:
    """The new results take the place of the old, which are kept."""
    return rejudges.apply(db, organizer, id, request.app.state.wake_workers)


@router.delete("/rejudges/{id}")
def discard_rejudge(db: Db, organizer: Organizer, id: Id) -> RejudgeStatus:
    return rejudges.discard(db, organizer, id)
