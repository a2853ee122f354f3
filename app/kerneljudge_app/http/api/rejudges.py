from collections.abc import Callable
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Depends, Request
from sqlalchemy.orm import Session

from kerneljudge.contract.service import RejudgeStatus
from kerneljudge_app.http.dependencies import Db, Organizer, require_organizer
from kerneljudge_app.http.lookup import Id, Limit, NamedProblem, Offset, find_row
from kerneljudge_app.store import audit, rejudges
from kerneljudge_app.store.models import Rejudge, User

router = APIRouter(tags=["rejudges"], dependencies=[Depends(require_organizer)])


def _find(db: Db, id: Id) -> Rejudge:
    return find_row(db, Rejudge, id)


NamedRejudge = Annotated[Rejudge, Depends(_find)]


@router.post("/problems/{slug}/rejudges", status_code=HTTPStatus.ACCEPTED)
def create_rejudge(request: Request, db: Db, organizer: Organizer, version: NamedProblem) -> RejudgeStatus:
    """Queues every ranked submission again, behind contestants' uploads. If a rejudge is open, that is returned."""
    rejudge = rejudges.start(db, version, organizer)
    audit.commit(db, organizer, "start rejudge", f"{rejudge.id} of {version.owner.slug}")
    request.app.state.wake_workers()
    return rejudges.status(db, rejudge)


@router.get("/rejudges/{id}")
def get_rejudge(db: Db, rejudge: NamedRejudge, limit: Limit = 100, offset: Offset = 0) -> RejudgeStatus:
    """How far it is, and what it would change. `limit` and `offset` page `changes`."""
    return rejudges.status(db, rejudge, limit=limit, offset=offset)


@router.post("/rejudges/{id}/apply")
def apply_rejudge(db: Db, organizer: Organizer, rejudge: NamedRejudge) -> RejudgeStatus:
    """The new results take the place of the old, which are kept."""
    return _decide(db, organizer, rejudge, rejudges.apply)


@router.delete("/rejudges/{id}")
def discard_rejudge(db: Db, organizer: Organizer, rejudge: NamedRejudge) -> RejudgeStatus:
    return _decide(db, organizer, rejudge, rejudges.discard)


def _decide(db: Session, user: User, rejudge: Rejudge, decision: Callable[[Session, Rejudge], None]) -> RejudgeStatus:
    decision(db, rejudge)
    audit.commit(db, user, f"{decision.__name__} rejudge", f"{rejudge.id} of {rejudge.version.owner.slug}")
    return rejudges.status(db, rejudge)
