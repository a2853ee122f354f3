"""Which uploads count in a contest, and each team's best on each of its problems."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Select, func, select
from sqlalchemy.orm import Session, aliased

from kerneljudge.contract import Mode
from kerneljudge.contract.service import Review, State
from kerneljudge_app.store import ranking, repeats, secrecy
from kerneljudge_app.store.models import (
    Contest,
    Job,
    Member,
    Part,
    ProblemVersion,
    StoredProblem,
    StoredResult,
    Submission,
)

Place = tuple[int, int]  # a team's id and a problem's

IS_UNJUDGED = Job.state.in_([State.QUEUED, State.RUNNING])
IS_UNFINISHED = IS_UNJUDGED | ranking.IS_BEING_CONFIRMED
IS_HELD = StoredResult.review == Review.HELD


@dataclass(frozen=True)
class TeamBest:
    submission_id: int
    public_id: str
    time_us: float
    margin_us: float
    baseline_us: float
    clock_version: int
    was_measured_again: bool = False


def count_uploads(session: Session, contest: Contest, which: ColumnElement[bool]) -> dict[Place, int]:
    place = (Member.team_id, ProblemVersion.problem_id)
    rows = session.execute(_uploads(contest, *place, func.count()).where(which).group_by(*place))
    return {(team_id, problem_id): count for team_id, problem_id, count in rows}


def bests(
    session: Session, contest: Contest, freezes: Mapping[int, datetime]
) -> tuple[str | None, dict[Place, TeamBest]]:
    """The model of device that the contest is ranked on, and the bests there, of the uploads before the freezes."""
    again = {} if freezes else measured_again(session, contest)
    failed = [id for id, results in again.items() if any(map(repeats.has_failed, results))]
    nth = func.row_number().over(
        partition_by=(StoredResult.device_name, Member.team_id, ProblemVersion.problem_id),
        order_by=(StoredResult.ranked_us, Submission.id),
    )
    figures = ("ranked_us", "ranked_margin_us", "ranked_baseline_us", "clock_version")
    result = StoredResult.__table__.c["device_kind", "device_name", *figures]
    columns = (Member.team_id, ProblemVersion.problem_id, Submission.id, Submission.public_id, *result)
    ranked = (
        _uploads(contest, *columns, nth.label("nth"))
        .where(_by_current_rules(), ranking.IS_RANKED, ~secrecy.sealed_by(freezes), Submission.id.not_in(failed))
        .subquery()
    )
    boards = ranking.busiest_boards(session, ranked, func.count(ranked.c.team_id.distinct()))
    _, device, _ = ranking.choose_board(boards, contest.device)
    found: dict[Place, TeamBest] = {}
    for row in session.execute(select(ranked).where(ranked.c.nth == 1, ranked.c.device_name == device)):
        best = TeamBest(row.id, row.public_id, *(getattr(row, name) for name in figures))
        found[row.team_id, row.problem_id] = _with_repeats(best, again.get(row.id, []))
    return device, found


def problems_with_mixed_clocks(session: Session, contest: Contest) -> list[str]:
    """Returns the slugs of those on which the teams' best times come from several versions of the clock."""
    versions = defaultdict[int, set[int]](set)
    for (_, problem_id), best in bests(session, contest, {})[1].items():
        versions[problem_id].add(best.clock_version)
    return [part.problem.slug for part in contest.parts if len(versions[part.problem_id]) > 1]


def measured_again(session: Session, contest: Contest) -> dict[int, list[StoredResult]]:
    """For each submission whose repeats are all over, their results."""
    rows = session.execute(
        select(Job.submission_id, IS_UNJUDGED, StoredResult)
        .join(ProblemVersion, ProblemVersion.id == Job.version_id)
        .outerjoin(StoredResult, StoredResult.job_id == Job.id)
        .where(Job.contest_id == contest.id, Job.state != State.CANCELLED, _by_current_rules())
    ).all()
    unfinished, found = {id for id, is_unjudged, _ in rows if is_unjudged}, defaultdict[int, list[StoredResult]](list)
    for id, _, result in rows:
        if id is not None and id not in unfinished:
            found[id].append(result)
    return dict(found)


def _with_repeats(best: TeamBest, results: list[StoredResult]) -> TeamBest:
    if (pooled := repeats.pool(results)) is None:
        return best
    return replace(best, time_us=pooled.time_us, margin_us=pooled.margin_us, was_measured_again=True)


def _uploads(contest: Contest, *columns: Any) -> Select[*tuple[Any, ...]]:
    """Members' ranked uploads to its problems between the start and the deadline, whenever they were judged."""
    return (
        select(*columns)
        .select_from(Member)
        .join(Submission, Submission.user_id == Member.user_id)
        .join(Job, (Job.submission_id == Submission.id) & Job.stands)
        .join(ProblemVersion, ProblemVersion.id == Job.version_id)
        .join(Part, (Part.problem_id == ProblemVersion.problem_id) & (Part.contest_id == contest.id))
        .outerjoin(StoredResult, StoredResult.job_id == Job.id)
        .where(Member.contest_id == contest.id, Submission.mode == Mode.RANKED)
        .where(Submission.created_at >= contest.starts_at, Submission.created_at < contest.ends_at)
    )


def _by_current_rules() -> ColumnElement[bool]:
    current = aliased(ProblemVersion)
    digest = (
        select(current.digest)
        .join(
            StoredProblem, (StoredProblem.id == current.problem_id) & (StoredProblem.current_number == current.number)
        )
        .where(StoredProblem.id == ProblemVersion.problem_id)
        .correlate(ProblemVersion)
    )
    return ProblemVersion.digest == digest.scalar_subquery()
