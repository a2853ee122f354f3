"""Proposing a problem, and deciding on it."""

from collections.abc import Callable
from datetime import datetime

from sqlalchemy.orm import Session

from kerneljudge.contract import CheckReport
from kerneljudge.contract.proposal import Decision, Draft, Marks, ProposalState, ProposalStatus, ProposalSummary
from kerneljudge_app.services.contest_admin import record_change
from kerneljudge_app.services.rights import require_organizer
from kerneljudge_app.store import audit, contests, proposal_flags, proposals, teams
from kerneljudge_app.store.models import Proposal, User
from kerneljudge_app.store.refusals import Forbidden, NotFound


def propose(
    db: Session, actor: User, draft: Draft, wake: Callable[[], None], arrived_at: datetime | None = None
) -> ProposalStatus:
    contest = contests.find_contest(db, draft.contest) if draft.contest else None
    if draft.contest and contest is None:
        raise NotFound("There is no contest {contest!r}.", contest=draft.contest)
    proposal = proposals.propose(db, actor, draft, contest, arrived_at)
    db.commit()
    wake()
    return _status(db, actor, proposal)


def open_contests(db: Session, actor: User) -> dict[str, str]:
    """Returns the title, by its slug, of each contest that the actor may propose to."""
    own = teams.by_contest(db, actor)
    entered = (contest for contest, _ in teams.entered_by(db, actor))
    return {each.slug: each.title for each in entered if proposals.may_propose(each, own.get(each.id))}


def listed(db: Session, actor: User, limit: int, offset: int) -> list[ProposalSummary]:
    """Returns the actor's own proposals or, for an organizer, everyone's."""
    return [_summary(each) for each in proposals.listed(db, None if actor.organizes else actor, limit, offset)]


def describe(db: Session, actor: User, proposal_id: int) -> ProposalStatus:
    return _status(db, actor, _find(db, actor, proposal_id))


def decide(
    db: Session,
    actor: User,
    proposal_id: int,
    decision: Decision,
    wake: Callable[[], None],
    seen: ProposalState | None = None,
) -> ProposalStatus:
    """Accepts or declines a proposal. If `seen` is given, refuses when the proposal is no longer in that state."""
    require_organizer(actor)
    proposal = _find(db, actor, proposal_id)
    proposals.decide(db, proposal, decision, seen)
    if proposal.contest and decision.accept and decision.counts and not proposals.is_contribution(proposal):
        rules = contests.rules_of(proposal.contest)
        record_change(db, actor, proposal.contest, rules.model_copy(update={"problems": rules.problems[:-1]}))
    audit.commit(db, actor, "accept proposal" if decision.accept else "decline proposal", _subject(proposal))
    wake()
    return _status(db, actor, proposal)


def change_marks(
    db: Session, actor: User, proposal_id: int, marks: Marks, revision: int | None = None
) -> ProposalStatus:
    """Saves a contribution's marks. If `revision` is given, refuses when the marks have changed since that revision."""
    require_organizer(actor)
    proposal = _find(db, actor, proposal_id)
    proposals.change_marks(db, proposal, marks, revision)
    audit.commit(db, actor, "mark proposal", _subject(proposal))
    return _status(db, actor, proposal)


def rubric_for(db: Session, actor: User, proposal_id: int) -> dict[str, float] | None:
    """Returns the rubric of the proposal's contest, or None unless that contest ranks by contributions."""
    proposal = _find(db, actor, proposal_id)
    return proposal.contest.rubric if proposal.contest and proposals.is_contribution(proposal) else None


def _subject(proposal: Proposal) -> str:
    marks = proposals.marks_of(proposal)
    return f"{proposal.id}: {marks.model_dump_json()}" if marks else str(proposal.id)


def _find(db: Session, actor: User, proposal_id: int) -> Proposal:
    if (proposal := db.get(Proposal, proposal_id)) is None:
        raise NotFound("There is no proposal {proposal_id}.", proposal_id=proposal_id)
    if proposal.user_id != actor.id and not actor.organizes:
        raise Forbidden("This is for the proposal's author, and for organizers.")
    return proposal


def _status(db: Session, actor: User, proposal: Proposal) -> ProposalStatus:
    report = CheckReport.model_validate(stored) if (stored := proposal.version.report) else None
    return ProposalStatus(
        **dict(_summary(proposal)),
        draft=proposals.draft_of(proposal),
        report=report,
        marks=proposals.marks_of(proposal),
        revision=proposal.revision,
        # A flag can name a hidden problem, or another user's proposal.
        flags=proposal_flags.flags_of(db, proposal) if actor.organizes else [],
    )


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
