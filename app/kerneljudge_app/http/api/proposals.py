from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Query, Request

from kerneljudge.contract.proposal import Decision, Draft, Marks, ProposalStatus, ProposalSummary
from kerneljudge_app.http import upload_limits
from kerneljudge_app.http.arrival import arrived_at
from kerneljudge_app.http.dependencies import Caller, Db, Organizer
from kerneljudge_app.http.lookup import Id, Limit, Offset
from kerneljudge_app.services import proposals

router = APIRouter(prefix="/proposals", tags=["proposals"])
upload_router = APIRouter(
    prefix="/proposals", tags=["proposals"], route_class=upload_limits.admitting(upload_limits.check_limits)
)


@upload_router.post("", status_code=HTTPStatus.ACCEPTED)
def create_proposal(request: Request, db: Db, caller: Caller, draft: Draft) -> ProposalStatus:
    """A worker checks the problem and judges the solution. Then an organizer accepts or declines it."""
    upload_limits.check_limits(request, db, caller)
    return proposals.propose(db, caller, draft, request.app.state.wake_workers, arrived_at(request))


@router.get("")
def list_proposals(db: Db, caller: Caller, limit: Limit = 100, offset: Offset = 0) -> list[ProposalSummary]:
    """Your own or, for an organizer, everyone's. The undecided come first."""
    return proposals.listed(db, caller, limit, offset)


@router.get("/{id}")
def get_proposal(db: Db, caller: Caller, id: Id) -> ProposalStatus:
    return proposals.describe(db, caller, id)


@router.put("/{id}/decision")
def decide(request: Request, db: Db, organizer: Organizer, id: Id, decision: Decision) -> ProposalStatus:
    """Accepting publishes the problem, and submits the solution in its author's name."""
    return proposals.decide(db, organizer, id, decision, request.app.state.wake_workers)


@router.put("/{id}/marks")
def change_marks(
    db: Db,
    organizer: Organizer,
    id: Id,
    marks: Marks,
    revision: Annotated[
        int | None, Query(description="Of the marks that you read. If they have changed since, you get 409")
    ] = None,
) -> ProposalStatus:
    """For an accepted proposal to a contest that ranks by contributions."""
    return proposals.change_marks(db, organizer, id, marks, revision)
