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
    """Proposes a problem, with a solution.

    A worker checks the problem and judges the solution. Then an organizer accepts or declines it.
    """
    upload_limits.check_limits(request, db, caller)
    return proposals.propose(db, caller, draft, request.app.state.wake_workers, arrived_at(request))


@router.get("")
def list_proposals(db: Db, caller: Caller, limit: Limit = 100, offset: Offset = 0) -> list[ProposalSummary]:
    """Lists your proposals or, for an organizer, everyone's. The undecided ones come first."""
    return proposals.listed(db, caller, limit, offset)


@router.get("/{id}")
def get_proposal(db: Db, caller: Caller, id: Id) -> ProposalStatus:
    """Returns a proposal, to its author or an organizer."""
    return proposals.describe(db, caller, id)


@router.put("/{id}/decision")
def decide(request: Request, db: Db, organizer: Organizer, id: Id, decision: Decision) -> ProposalStatus:
    """For organizers. Accepts or declines a proposal.

    Accepting publishes the problem, and submits the solution in its author's name. For a contribution to a contest,
    `rubric` has a mark for each criterion.
    """
    return proposals.decide(db, organizer, id, decision, request.app.state.wake_workers)


@router.put("/{id}/marks")
def change_marks(
    db: Db,
    organizer: Organizer,
    id: Id,
    marks: Marks,
    revision: Annotated[
        int | None, Query(description="The revision that you read. If the marks have changed since, you get 409")
    ] = None,
) -> ProposalStatus:
    """For organizers. Changes the marks of an accepted proposal, in a contest that ranks by contributions."""
    return proposals.change_marks(db, organizer, id, marks, revision)
