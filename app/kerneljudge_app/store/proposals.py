"""Problems that contestants propose. Each is checked like a push, and becomes a problem if an organizer accepts it."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import func, select, true, update
from sqlalchemy.orm import Session, joinedload

from kerneljudge.contract import Manifest, Package, Problem, Solution, Verdict
from kerneljudge.contract.contest import Scoring
from kerneljudge.contract.files import to_slug
from kerneljudge.contract.proposal import Decision, Draft, Marks, ProposalState
from kerneljudge.contract.service import VersionState
from kerneljudge_app.store import contests, operations, problems, submissions, teams
from kerneljudge_app.store.models import Contest, Job, Priority, ProblemVersion, Proposal, Team, User, now
from kerneljudge_app.store.refusals import Conflict, Forbidden, Invalid, TooMany

_PER_DAY, _DAY = 20, timedelta(days=1)
_SOLUTION = "submissions/accepted/solution.py"


def propose(
    session: Session, user: User, draft: Draft, contest: Contest | None, at: datetime | None = None
) -> Proposal:
    """Stores a proposal and queues its check. `at` is when the proposal arrived, and defaults to now."""
    latest = select(Proposal.created_at).where(Proposal.user_id == user.id, Proposal.created_at > now() - _DAY)
    if oldest := session.scalar(latest.order_by(Proposal.created_at.desc()).offset(_PER_DAY - 1).limit(1)):
        raise TooMany(
            "The limit is {per_day} proposals a day.", (oldest + _DAY - now()).total_seconds(), per_day=_PER_DAY
        )
    if contest and not may_propose(contest, team := teams.team_of(session, contest, user), at):
        if team and team.disqualified:
            raise Forbidden("Your team is disqualified from this contest, so it cannot propose problems to it.")
        raise Forbidden("A proposal can go only to a running contest that takes them, and that you are in.")
    modules = (draft.reference_module,) if draft.reference_module else ()
    manifest = Manifest(
        title=draft.title, mode=draft.mode, reference_modules=modules, torch_compile=False
    )  # torch.compile is not timed until the proposal is accepted.
    problem = Problem(
        slug=to_slug(draft.title.lower()), manifest=manifest, reference=draft.reference, statement=draft.statement
    )
    solution = Solution(path=_SOLUTION, verdict=Verdict.ACCEPTED, source=draft.solution)
    version = problems.set_aside(session, Package(problem=problem, solutions=(solution,)))
    proposal = Proposal(user=user, contest=contest, version=version, title=draft.title, prompt=draft.prompt)
    proposal.created_at = at or now()
    proposal.operations = operations.digest_of(draft.reference)
    device = contest.device if contest else None
    session.add_all([proposal, Job(version=version, user_id=user.id, priority=Priority.BATCH, device=device)])
    session.flush()
    return proposal


def may_propose(contest: Contest, team: Team | None, at: datetime | None = None) -> bool:
    is_taking = contest.takes_proposals and contest.starts_at <= (at or now()) < contest.ends_at
    return is_taking and team is not None and not team.disqualified


def count_undecided(session: Session, contest: Contest) -> int:
    """Counts the proposals to the contest that are being checked, or wait for an organizer."""
    undecided = select(func.count()).join_from(Proposal, ProblemVersion).where(Proposal.outcome.is_(None))
    sound = undecided.where(Proposal.contest_id == contest.id, ProblemVersion.state != VersionState.REFUSED)
    return session.scalar(sound) or 0


def decide(session: Session, proposal: Proposal, decision: Decision, seen: ProposalState | None) -> None:
    """Accepts or declines a proposal. If `seen` is given, refuses when the proposal is no longer in that state."""
    _lock(session, proposal)
    if proposal.outcome is ProposalState.ACCEPTED:
        raise Conflict("The proposal has been accepted. To take it back, hide its problem.")
    if seen and seen is not proposal.state:
        raise Conflict(
            "The proposal was {seen} when you opened it, and is now {state}. Nothing was changed.",
            seen=seen,
            state=proposal.state,
        )
    if decision.accept:
        _accept(session, proposal, decision)
    elif not decision.comment.strip():
        raise Invalid("Say in a comment why it is declined.")
    proposal.outcome = ProposalState.ACCEPTED if decision.accept else ProposalState.DECLINED
    proposal.comment = decision.comment


def is_contribution(proposal: Proposal) -> bool:
    return proposal.contest is not None and proposal.contest.scoring is Scoring.CONTRIBUTIONS


def marks_of(proposal: Proposal) -> Marks | None:
    if proposal.outcome is not ProposalState.ACCEPTED or not is_contribution(proposal):
        return None
    return Marks(counts=proposal.counts, rubric=proposal.rubric, prompt_bonus=proposal.prompt_bonus)


def change_marks(session: Session, proposal: Proposal, marks: Marks, revision: int | None) -> None:
    """Stores new marks. If `revision` is given, refuses when the marks have changed since that revision."""
    _lock(session, proposal)
    if proposal.contest:
        contests.lock_unless_final(session, proposal.contest)
    if proposal.contest is None or marks_of(proposal) is None:
        raise Conflict("Only an accepted proposal to a contest that ranks by contributions has marks.")
    if revision is not None and revision != proposal.revision:
        raise Conflict("The marks have changed since you opened them, so nothing was saved.")
    _mark(proposal, proposal.contest, marks)


def listed(session: Session, author: User | None, limit: int, offset: int) -> Sequence[Proposal]:
    """Returns one author's proposals, or everyone's.

    The undecided come first, and the newest first within each group.
    """
    whose = Proposal.user_id == author.id if author else true()
    rows = select(Proposal).options(joinedload(Proposal.version)).where(whose).order_by(Proposal.id.desc())
    # This takes two queries, since one query that sorted by both keys would have to read every proposal.
    is_undecided = Proposal.outcome.is_(None)
    undecided = session.scalars(rows.where(is_undecided).limit(limit).offset(offset)).all()
    if len(undecided) == limit:
        return undecided
    skipped = max(offset - (session.scalar(select(func.count()).where(whose, is_undecided)) or 0), 0)
    return [*undecided, *session.scalars(rows.where(~is_undecided).limit(limit - len(undecided)).offset(skipped))]


def proposer_of(session: Session, problem_id: int) -> str | None:
    return session.scalar(select(User.name).join(Proposal).where(Proposal.problem_id == problem_id))


def draft_of(proposal: Proposal) -> Draft:
    package = proposal.version.package
    manifest = package.problem.manifest
    return Draft(
        title=proposal.title,
        statement=package.problem.statement,
        reference=package.problem.reference,
        solution=package.solutions[0].source,
        prompt=proposal.prompt,
        mode="eval" if manifest.mode == "eval" else "as_constructed",
        reference_module=next(iter(manifest.reference_modules), None),
        contest=proposal.contest.slug if proposal.contest else None,
    )


def _lock(session: Session, proposal: Proposal) -> None:
    """Locks the proposal until the transaction ends, so that two decisions on it cannot overlap."""
    session.execute(update(Proposal).filter_by(id=proposal.id).values(title=Proposal.title))
    session.refresh(proposal)


def _mark(proposal: Proposal, contest: Contest, marks: Marks) -> None:
    for name, points in marks.rubric.items():
        if name not in contest.rubric:
            raise Invalid("The contest's rubric has no criterion {name!r}.", name=name)
        if points > contest.rubric[name]:
            raise Invalid("{name!r} gets at most {most:g} points.", name=name, most=contest.rubric[name])
    if marks.prompt_bonus and not proposal.prompt.strip():
        raise Invalid("The proposal has no prompt, so it gets no bonus for one.")
    proposal.counts = marks.counts
    proposal.rubric = marks.rubric
    proposal.rubric_points = math.fsum(marks.rubric.values())
    proposal.prompt_bonus = marks.prompt_bonus
    proposal.revision += 1


def _accept(session: Session, proposal: Proposal, decision: Decision) -> None:
    contest = proposal.contest if decision.counts else None
    if contest:
        contests.lock_unless_final(session, contest)
        team = teams.team_of(session, contest, proposal.user)
        if team is None or team.disqualified:
            if team:
                raise Conflict(
                    "Its author's team is disqualified, so it can be accepted only without counting in the contest."
                )
            raise Conflict(
                "Its author's place in the contest was taken away, so it can be accepted only without counting in the "
                "contest."
            )
    slug = decision.slug or proposal.version.definition["slug"]
    is_hidden = contest is not None
    if proposal.contest and is_contribution(proposal):
        _mark(proposal, proposal.contest, decision)
        # The problem's page names its author, which would give away standings that are not public.
        is_hidden = proposal.contest.is_restricted or bool(
            proposal.contest.freezes_at and not proposal.contest.is_revealed
        )
    elif decision.rubric or decision.prompt_bonus:
        raise Invalid("Only a proposal to a contest that ranks by contributions gets points.")
    version = problems.adopt(session, proposal.version, slug, proposal.user, is_hidden=is_hidden)
    proposal.problem = version.owner
    proposal.counts = contest is not None
    if contest and not is_contribution(proposal):
        rules = contests.rules_of(contest)
        contests.change(session, contest, rules.model_copy(update={"problems": (*rules.problems, slug)}))
    solution = version.package.solutions[0]
    upload = submissions.Upload(solution.source, "solution.py", entry=solution.setting("entry"))
    # The solution is stamped with the proposal's time, so that an organizer's delay cannot push it past a deadline.
    device = contest.device if contest else None
    submissions.submit(session, proposal.user, version.id, upload, device, at=proposal.created_at)
