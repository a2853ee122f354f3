"""Makes and changes contests."""

import secrets
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Self

from sqlalchemy import case, delete, func, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session, selectinload

from kerneljudge.contract.contest import NO_DEADLINE, Rules, Stage, Terms
from kerneljudge.contract.service import VersionState
from kerneljudge_app.store import confirmations, entries, ranking, rejudge_previews, seals
from kerneljudge_app.store.database import Unindexed, expect_many_rows
from kerneljudge_app.store.models import (
    Contest,
    Job,
    Member,
    Notice,
    Part,
    ProblemVersion,
    Proposal,
    StoredProblem,
    Submission,
    Team,
    now,
)
from kerneljudge_app.store.refusals import Conflict, Invalid

_NEVER = datetime.max.replace(tzinfo=UTC)
_OF_PARTS = {"problems", "terms"}  # These fields of the rules are stored in `Part` rows, and not in the contest's own.


@dataclass(frozen=True)
class _Reach:
    """The settings of a contest that decide which uploads count in it, and which it seals."""

    deadlines: Mapping[int, datetime]  # The keys are the problems' ids.
    starts_at: datetime
    ends_at: datetime
    freezes_at: datetime
    seals_from: datetime
    by_invitation: bool
    is_restricted: bool
    cap: int | None

    @classmethod
    def of(cls, contest: Contest) -> Self:
        freezes_at = contest.freezes_at or _NEVER
        return cls(
            deadlines={part.problem_id: part.ends_at or contest.ends_at for part in contest.parts},
            starts_at=contest.starts_at,
            ends_at=contest.ends_at,
            freezes_at=freezes_at,
            seals_from=_NEVER if contest.is_revealed else freezes_at,
            by_invitation=contest.by_invitation,
            is_restricted=contest.is_restricted,
            cap=contest.max_ranked_uploads,
        )

    @property
    def problem_ids(self) -> frozenset[int]:
        return frozenset(self.deadlines)

    @property
    def sealed_ids(self) -> frozenset[int]:
        return frozenset() if self.seals_from == _NEVER else self.problem_ids


def find_contest(session: Session, slug: str) -> Contest | None:
    return session.scalar(select(Contest).filter_by(slug=slug)) if slug.isprintable() else None


def all_contests(session: Session, limit: int | None = None, offset: int = 0) -> Sequence[Contest]:
    """Returns the contests, with the latest start first."""
    rows = select(Contest).options(selectinload(Contest.parts), selectinload(Contest.notices))
    ordered = rows.order_by(Contest.starts_at.desc(), Contest.id.desc())
    return session.scalars(ordered.limit(limit).offset(offset)).all()


def unfinished(session: Session, limit: int) -> Sequence[Contest]:
    """Returns the running contests, with the nearest deadline first, and then the upcoming ones by their start."""
    at = now()
    is_upcoming = Contest.starts_at > at
    next_moment = case((is_upcoming, Contest.starts_at), else_=Contest.ends_at)
    rows = select(Contest).where(Contest.ends_at > at).order_by(is_upcoming, next_moment, Contest.id)
    return session.scalars(rows.limit(limit)).all()


def rules_of(contest: Contest) -> Rules:
    settings = {name: getattr(contest, name) for name in Rules.model_fields.keys() - {*_OF_PARTS, "ends_at"}}
    terms = {part.problem.slug: part.terms for part in contest.parts}
    return Rules(**settings, ends_at=contest.deadline, problems=tuple(terms), terms=terms)


def terms_of(contest: Contest) -> dict[int, Terms]:
    """Returns the terms of each of the contest's problems, by the problem's id."""
    return {part.problem_id: part.terms for part in contest.parts}


def create(session: Session, slug: str, rules: Rules) -> Contest:
    contest = Contest(slug=slug, invitation=new_code(), **_columns(rules))
    session.add(contest)
    try:
        session.flush()
    except IntegrityError as error:
        raise Conflict("There is already a contest {slug!r}.", slug=slug) from error
    _set_problems(session, contest, rules)
    _update_boards(session, contest, None)
    return contest


def change(session: Session, contest: Contest, rules: Rules) -> None:
    """Stores new rules as the next revision. The caller holds the contest's lock, and writes the audit entry."""
    before = rules_of(contest)
    if rules.team_size < before.team_size and (largest := _largest_team(session, contest)) > rules.team_size:
        raise Conflict(
            "A team has {largest} members already, which is more than {team_size}.",
            largest=largest,
            team_size=rules.team_size,
        )
    if before.by_invitation and not rules.by_invitation and entries.has_private_uploads(session, contest):
        raise Conflict(
            "The contest must stay by invitation: its teams have sent uploads that only its members may see. "
            "To let more people in, share its invitation."
        )
    earlier = _Reach.of(contest)
    for name, value in _columns(rules).items():
        setattr(contest, name, value)
    contest.is_revealed &= contest.ends_at <= now()
    contest.revision += 1
    _set_problems(session, contest, rules)
    _update_boards(session, contest, earlier)


def reveal(session: Session, contest: Contest) -> None:
    """Lifts the freeze of a contest that has ended. The caller holds the contest's lock."""
    if now() < contest.ends_at:
        raise Conflict("The contest can be revealed once it has ended.")
    sealed = _Reach.of(contest).sealed_ids
    contest.is_revealed = True
    entries.lock_problems(session, sealed)
    # Times were confirmed and teams' bests were kept during the freeze, so only the public boards need rebuilding.
    for version in _boards_of(session, sealed):
        ranking.rebuild_public(session, version)


def remove(session: Session, contest: Contest) -> None:
    lock(session, contest)
    has_history = any(session.scalar(select(each.id).filter_by(contest_id=contest.id)) for each in (Job, Proposal))
    has_teams = session.scalar(select(Team.id).filter_by(contest_id=contest.id).limit(1))
    if has_history or (has_teams and contest.stage is not Stage.UPCOMING):
        raise Conflict("A contest that teams have taken part in is kept.")
    sealed = _Reach.of(contest).sealed_ids
    session.delete(contest)
    _rebuild_boards(session, sealed, sealed)


def confirm_times(session: Session, contest: Contest) -> None:
    """Starts confirming the times that came to count in the contest while its results were final."""
    _rebuild_boards(session, _Reach.of(contest).problem_ids, ())


def follow_membership(session: Session, contest: Contest, user_ids: Collection[int]) -> None:
    """Updates the public boards after these users have entered or left the contest.

    Entering a restricted contest can hide uploads that were public, and leaving it shows them again. Under a cap, other
    uploads of the users or their teammates may now count, and those times are confirmed.
    """
    problem_ids = _Reach.of(contest).problem_ids
    private = seals.in_private_contests(session, problem_ids)
    watched = problem_ids if contest.max_ranked_uploads else private
    sent = (
        select(ProblemVersion.problem_id)
        .join_from(Submission, Job)
        .join(ProblemVersion, ProblemVersion.id == Unindexed(Job.version_id))
        .where(Submission.user_id.in_(user_ids), Unindexed(ProblemVersion.problem_id).in_(watched))
        .where(Submission.created_at >= contest.starts_at, Submission.created_at < contest.ends_at)
    )
    affected = set(session.scalars(sent.distinct()))
    _rebuild_boards(session, affected, affected & private)


def announce(session: Session, contest: Contest, text: str) -> Notice:
    if not text.strip():
        raise Invalid("The announcement is empty.")
    contest.notices.insert(0, notice := Notice(text=text))
    session.flush()
    return notice


def retract(session: Session, contest: Contest, notice_id: int) -> bool:
    which = delete(Notice).filter_by(contest_id=contest.id, id=notice_id)
    return session.scalar(which.returning(Notice.id)) is not None


def lock(session: Session, contest: Contest) -> None:
    """Locks the contest and its teams against other writers until the transaction ends."""
    session.execute(update(Contest).filter_by(id=contest.id).values(slug=Contest.slug))
    session.expire(contest)


def lock_unless_final(session: Session, contest: Contest) -> None:
    lock(session, contest)
    if contest.is_final:
        raise Conflict("The contest's results are final. An organizer must reopen them first.")


def is_refused(session: Session, problem: StoredProblem) -> bool:
    """Returns whether every version of the problem has failed its check."""
    others = select(ProblemVersion.id).where(ProblemVersion.state != VersionState.REFUSED)
    return not problem.current_number and not session.scalar(others.filter_by(problem_id=problem.id).limit(1))


def new_code() -> str:
    return secrets.token_hex(8)


def _columns(rules: Rules) -> dict[str, object]:
    return rules.model_dump(exclude=_OF_PARTS) | {"ends_at": rules.ends_at or NO_DEADLINE}


def _largest_team(session: Session, contest: Contest) -> int:
    sizes = select(func.count().label("size")).where(Member.contest_id == contest.id).group_by(Member.team_id)
    return session.scalar(select(func.max(sizes.subquery().c.size))) or 0


def _set_problems(session: Session, contest: Contest, rules: Rules) -> None:
    """Sets the contest's problems.

    One that is still being checked is allowed, so that it can be secret from the start.
    """
    slugs = rules.problems
    stored = {each.slug: each for each in session.scalars(select(StoredProblem).where(StoredProblem.slug.in_(slugs)))}
    if missing := [slug for slug in slugs if slug not in stored]:
        raise Invalid("There is no problem {missing!r}.", missing=missing[0])
    kept = {part.problem.slug: part for part in contest.parts}
    for slug in slugs:
        if slug not in kept and is_refused(session, stored[slug]):
            raise Invalid(
                "The problem {slug!r} failed its check, so it cannot be solved. Push a version that passes.", slug=slug
            )
    contest.parts = [kept.get(slug) or Part(problem=stored[slug]) for slug in slugs]
    for position, part in enumerate(contest.parts):
        part.position = position
        part.terms = rules.terms_of(part.problem.slug)
    session.flush()


def _update_boards(session: Session, contest: Contest, earlier: _Reach | None) -> None:
    """Brings the standings and the boards in step with the contest's rules.

    Moving a start, a freeze or a deadline changes nothing unless it moves across an upload. So it is quick to start,
    freeze or end a contest now.
    """
    reach = _Reach.of(contest)
    earlier = earlier or replace(reach, deadlines={})
    entries.lock_problems(session, reach.problem_ids | earlier.problem_ids)

    def has_moved(moment: str) -> bool:
        return entries.any_upload_between(session, getattr(earlier, moment), getattr(reach, moment))

    changed = reach.problem_ids ^ earlier.problem_ids
    resealed = reach.sealed_ids | earlier.sealed_ids
    if not has_moved("seals_from"):
        resealed &= changed
    has_new_limits = (earlier.by_invitation, earlier.cap) != (reach.by_invitation, reach.cap)
    if has_new_limits or any(map(has_moved, ("starts_at", "ends_at", "freezes_at"))):
        changed |= reach.problem_ids
    for id in reach.problem_ids - changed:
        old, new = earlier.deadlines[id], reach.deadlines[id]
        if old != new and entries.any_upload_between(session, old, new):
            changed |= {id}
    if changed:
        expect_many_rows(session)
        entries.refresh(session, contest, problem_ids=changed)
    # The public boards leave out the uploads of a restricted contest.
    if earlier.is_restricted != reach.is_restricted:
        resealed |= reach.problem_ids | earlier.problem_ids
    resealed |= changed if reach.is_restricted else seals.in_private_contests(session, changed)
    _rebuild_boards(session, changed | resealed, resealed)


def _rebuild_boards(session: Session, problem_ids: Collection[int], resealed: Collection[int]) -> None:
    """Confirms the times that have come to count on these problems, and rebuilds the public boards of `resealed`."""
    for version in _boards_of(session, problem_ids):
        if version.problem_id in resealed:
            ranking.rebuild_public(session, version)
        confirmations.after_change(session, version)
    for problem_id in sorted(resealed):
        rejudge_previews.after_change(session, problem_id)


def _boards_of(session: Session, problem_ids: Collection[int]) -> list[ProblemVersion]:
    """Returns one version for each set of rules of these problems. Old rules are included, since they can come back."""
    session.flush()
    versions = select(ProblemVersion).where(ProblemVersion.problem_id.in_(problem_ids))
    boards = {each.rules: each for each in session.scalars(versions)}
    return [boards[rules] for rules in sorted(boards)]  # The order is fixed, so that two changes cannot deadlock.
