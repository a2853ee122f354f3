"""The uploads that count in a contest: which are pending, which are a team's, and how their final repeats went."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime

from sqlalchemy import ColumnElement, CompoundSelect, Select, Text, case, cast, delete, false, or_, select, true, union
from sqlalchemy.orm import Session

from kerneljudge.contract.service import Review, State
from kerneljudge_app.store import caps, problems, ranking, team_bests
from kerneljudge_app.store.database import Unindexed, dialect_of
from kerneljudge_app.store.models import (
    Contest,
    Job,
    Member,
    ProblemVersion,
    SealedCount,
    StoredProblem,
    StoredResult,
    Submission,
    Team,
    TeamBest,
    now,
)

Place = tuple[int, int]  # The ids of a team and of a problem, which name one cell of the standings.

IS_UNJUDGED = Job.state.in_([State.QUEUED, State.RUNNING])

_RESULTS = select(StoredResult.job_id)
_BEING_CONFIRMED = _RESULTS.where(ranking.IS_BEING_CONFIRMED)
_HELD = _RESULTS.where(StoredResult.review == Review.HELD, ~ranking.IS_UNRANKED)


def refresh(session: Session, contest: Contest, team: Team | None = None, problem_ids: Collection[int] = ()) -> None:
    """Recomputes the tables behind the standings, after a change to which uploads count.

    `team` and `problem_ids` narrow the work. By default it covers all teams and all problems.
    """
    own_ids = [part.problem_id for part in contest.parts]
    lock_problems(session, own_ids)
    team_ids = select(Team.id).where(Team.id == team.id if team else Team.contest_id == contest.id)
    caps.mark_excess(session, contest, team_ids)
    for table in (TeamBest, SealedCount):
        is_affected = Unindexed(table.problem_id).in_(problem_ids) if problem_ids else true()
        session.execute(delete(table).where(table.team_id.in_(team_ids), is_affected))
    if not (counted := [id for id in own_ids if id in problem_ids or not problem_ids]):
        return
    versions = select(ProblemVersion.id).where(ProblemVersion.problem_id.in_(counted)).correlate(None)
    theirs = StoredResult.user_id.in_(select(Member.user_id).where(Member.team_id.in_(team_ids)).correlate(None))
    ranked = ranking.IS_RANKED & StoredResult.counts & theirs & Unindexed(Member.team_id).in_(team_ids)
    for statement in team_bests.offering(
        dialect_of(session), ranked & Unindexed(StoredResult.version_id).in_(versions)
    ):
        session.connection().execute(statement, {"now": now()})
    if contest.freezes_at:
        team_bests.add_sealed(session, team_bests.sent_by(team_ids) & Unindexed(Job.version_id).in_(versions))


def lock_problems(session: Session, problem_ids: Collection[int]) -> None:
    """Locks these problems, so that no worker stores a result for them until the transaction ends."""
    slugs = select(StoredProblem.slug).where(StoredProblem.id.in_(problem_ids)).order_by(StoredProblem.id)
    for slug in session.scalars(slugs).all():
        problems.lock(session, slug)


def any_upload_between(session: Session, one: datetime, other: datetime) -> bool:
    is_between = (Submission.created_at >= min(one, other)) & (Submission.created_at < max(one, other))
    return session.scalar(select(Submission.id).where(is_between).limit(1)) is not None


def of_team(session: Session, team: Team, limit: int, offset: int) -> Sequence[int]:
    """Returns the ids of the uploads that count for the team, newest first."""
    ids = team_bests.uploads(Submission.id).where(team_bests.sent_by([team.id]))
    return session.scalars(ids.order_by(Unindexed(Submission.id).desc()).limit(limit).offset(offset)).all()


def has_uploads(session: Session, team: Team) -> bool:
    return session.scalar(team_bests.uploads(Submission.id).where(team_bests.sent_by([team.id])).limit(1)) is not None


def has_private_uploads(session: Session, contest: Contest) -> bool:
    theirs = team_bests.sent_by(select(Team.id).filter_by(contest_id=contest.id))
    return session.scalar(team_bests.uploads(Submission.id).where(theirs, Submission.is_private).limit(1)) is not None


def solved_by(session: Session, contest: Contest, team: Team, versions: Sequence[ProblemVersion]) -> set[int]:
    """Returns the ids of the problems on which the team has a ranked time."""
    device = contest.device
    on_device = or_(TeamBest.device_name == device, cast(TeamBest.device_kind, Text) == device) if device else true()
    rows = select(TeamBest.problem_id).where(TeamBest.team_id == team.id, by_rules_of(versions), on_device)
    return set(session.scalars(rows))


def by_rules_of(versions: Sequence[ProblemVersion]) -> ColumnElement[bool]:
    """Selects each `TeamBest` that is on a board of one of these versions."""
    digests = {version.problem_id: version.digest for version in versions}
    return TeamBest.digest == case(digests, value=TeamBest.problem_id) if digests else false()


def pending(session: Session, contest: Contest, team_ids: Collection[int], *, is_frozen: bool) -> Counter[Place]:
    """Counts each team's pending uploads to each problem: those that are unjudged, being confirmed or held.

    With `is_frozen`, every upload since the freeze is pending too.
    """
    members = select(Member.user_id).where(Member.team_id.in_(team_ids))
    jobs = union(_unjudged(members), _BEING_CONFIRMED, _HELD)
    if not is_frozen:
        return _count(session, contest, jobs)
    # A sealed upload that has been judged is pending whatever its result, and is counted once.
    counts = _count(session, contest, jobs, IS_UNJUDGED | team_bests.IS_BEFORE_FREEZE)
    sealed = select(SealedCount.team_id, SealedCount.problem_id, SealedCount.uploads)
    for team_id, problem_id, uploads in session.execute(sealed.where(SealedCount.team_id.in_(team_ids))):
        counts[team_id, problem_id] += uploads
    return counts


def unfinished_and_held(session: Session, contest: Contest) -> tuple[int, int]:
    """Counts the unfinished and the held uploads that final results must wait for, ignoring disqualified teams."""
    can_rank = Member.team_id.not_in(disqualified(contest))
    unfinished = _count(session, contest, union(select(Job.id).where(IS_UNJUDGED), _BEING_CONFIRMED), can_rank)
    return unfinished.total(), _count(session, contest, _HELD, can_rank).total()


def disqualified(contest: Contest) -> Select[int]:
    return select(Team.id).where(Team.contest_id == contest.id, Team.disqualified > "")


def measured_again(
    session: Session, contest: Contest, versions: Sequence[ProblemVersion]
) -> dict[int, list[StoredResult]]:
    """Returns the results of the final repeats, by submission, for each submission whose repeats have all ended.

    Only repeats that were judged by the rules of `versions` count.
    """
    rules = {version.rules for version in versions}
    rows = session.execute(
        select(Job.submission_id, IS_UNJUDGED, StoredResult, ProblemVersion.problem_id, ProblemVersion.digest)
        .join(ProblemVersion, ProblemVersion.id == Job.version_id)
        .outerjoin(StoredResult, StoredResult.job_id == Job.id)
        .where(Job.contest_id == contest.id, Job.state != State.CANCELLED)
    )
    unfinished = set()
    found = defaultdict[int, list[StoredResult]](list)
    for submission_id, is_unjudged, result, *its_rules in rows:
        if submission_id and tuple(its_rules) in rules:
            found[submission_id].append(result)
            if is_unjudged:
                unfinished.add(submission_id)
    return {id: results for id, results in found.items() if id not in unfinished}


def _unjudged(user_ids: Select[int]) -> Select[int]:
    return select(Job.id).where(Job.user_id.in_(user_ids), IS_UNJUDGED)


def _count(
    session: Session, contest: Contest, job_ids: Select[int] | CompoundSelect[int], *more: ColumnElement[bool]
) -> Counter[Place]:
    """Counts these jobs' uploads by team and problem.

    The query starts from the jobs, so it reads no finished uploads.
    """
    place = (Member.team_id, ProblemVersion.problem_id)
    rows = team_bests.uploads(*place).where(Job.id.in_(job_ids), Contest.id == contest.id, *more)
    return Counter((team_id, problem_id) for team_id, problem_id in session.execute(rows))
