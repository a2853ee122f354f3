from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Depends, Request

from kerneljudge.contract import CheckReport
from kerneljudge.contract.proposal import Decision, Draft, ProposalStatus, ProposalSummary
from kerneljudge_app.http import upload_limits
from kerneljudge_app.http.dependencies import Caller, Db, Organizer
from kerneljudge_app.http.lookup import Id, Limit, Offset, find_contest, find_row
from kerneljudge_app.store import audit, proposals
from kerneljudge_app.store.models import Proposal
from kerneljudge_app.store.refusals import Forbidden

router = APIRouter(prefix="/proposals", tags=["proposals"])
upload_router = APIRouter(
    prefix="/proposals", tags=["proposals"], route_class=upload_limits.admitting(upload_limits.check_limits)
)


def _find(db: Db, caller: Caller, id: Id) -> Proposal:
    if (proposal := find_row(db, Proposal, id)).user_id != caller.id and not caller.organizes:
        raise Forbidden("This is for the proposal's author, and for organizers.")
    return proposal


OwnProposal = Annotated[Proposal, Depends(_find)]


@upload_router.post("", status_code=HTTPStatus.ACCEPTED)
def create_proposal(request: Request, db: Db, caller: Caller, draft: Draft) -> ProposalStatus:
    """A worker checks the problem and judges the solution. Then an organizer accepts or declines it."""
    upload_limits.check_limits(request, db, caller)
    proposal = proposals.propose(db, caller, draft, find_contest(db, draft.contest) if draft.contest else None)
    db.commit()
    request.app.state.wake_workers()
    return get_proposal(proposal)


@router.get("")
def list_proposals(db: Db, caller: Caller, limit: Limit = 100, offset: Offset = 0) -> list[ProposalSummary]:
    """Your own or, for an organizer, everyone's. The undecided come first."""
    return [_summary(each) for each in proposals.listed(db, None if caller.organizes else caller, limit, offset)]


@router.get("/{id}")
def get_proposal(proposal: OwnProposal) -> ProposalStatus:
    report = CheckReport.model_validate(stored) if (stored := proposal.version.report) else None
    return ProposalStatus(**dict(_summary(proposal)), draft=proposals.draft_of(proposal), report=report)


@router.put("/{id}/decision")
def decide(request: Request, db: Db, organizer: Organizer, proposal: OwnProposal, decision: Decision) -> ProposalStatus:
    """Accepting publishes the problem, and submits the solution in its author's name."""
    proposals.decide(db, proposal, decision)
    audit.commit(db, organizer, "accept proposal" if decision.accept else "decline proposal", str(proposal.id))
    request.app.state.wake_workers()
    return get_proposal(proposal)


def _summary(proposal: Proposal) -> ProposalSummary:
    return ProposalSummary(
        id=proposal.id,
        title=proposal.title,
        author=proposal.user.name,
        contest=proposal.contest.slug if proposal.contest else None,
        state=proposal.state,
        comment=proposal.comment,
        problem=proposal.problem.slug if proposal.problem else None,
        proposed_at=proposal.created_at,
    )
