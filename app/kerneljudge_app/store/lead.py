"""How the leading teams' scores rose during a contest. It reads those teams' own results, and nobody else's."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Row, case, func, select, true
from sqlalchemy.orm import Session

from kerneljudge.contract.contest import Column, Scoring, Standing, Standings
from kerneljudge_app.store import contests, problems, ranking, team_bests
from kerneljudge_app.store.database import Unindexed
from kerneljudge_app.store.models import Contest, Member, ProblemVersion, StoredResult, Submission, Team
from kerneljudge_app.store.standings import mean_speedup, points_for


@dataclass(frozen=True)
class Climb:
    """The history of one team's score.

    Each of `steps` is the time of an upload and the score after it. `score` is the team's score in the standings now.
    """

    standing: Standing
    steps: list[tuple[datetime, float]]
    score: float


def climbs(session: Session, contest: Contest, shown: Standings) -> list[Climb]:
    """Returns the history of each team in `shown`, under the same baselines, device and freeze.

    A score is the figure that the contest ranks by first.
    """
    if contest.scoring is Scoring.CONTRIBUTIONS:
        return []
    leaders = [row for row in shown.rows if row.rank and row.solved]
    by_slug = {column.problem: column for column in shown.columns}
    versions = [each for each in problems.versions_in(session, contest) if each.definition["slug"] in by_slug]
    columns = {version.problem_id: by_slug[version.definition["slug"]] for version in versions}
    named = select(Team.id, Team.name).where(
        Team.contest_id == contest.id, Team.name.in_([row.team for row in leaders])
    )
    ids = {team.name: team.id for team in session.execute(named)}
    steps = defaultdict[int, list[tuple[datetime, float]]](list)
    bests = defaultdict[int, dict[int, Row[Any]]](dict)
    for row in _improvements(session, contest, shown, list(ids.values()), versions, columns):
        bests[row.team_id][row.problem_id] = row
        steps[row.team_id].append((row.sent_at, _score(contest, bests[row.team_id], columns)))
    return [Climb(row, steps[ids[row.team]], _present_score(contest, row)) for row in leaders if row.team in ids]


def _improvements(
    session: Session,
    contest: Contest,
    shown: Standings,
    team_ids: list[int],
    versions: Sequence[ProblemVersion],
    columns: Mapping[int, Column],
) -> Sequence[Row[Any]]:
    """Returns the results that were their team's best when they were sent, oldest first."""
    terms = contests.terms_of(contest)
    baselines_us = {id: column.baseline_us for id, column in columns.items() if column.baseline_us and id in terms}
    if not baselines_us:
        return []
    digests = {version.problem_id: version.digest for version in versions if version.problem_id in baselines_us}
    time_us = StoredResult.ranked_us
    so_far = func.min(time_us).over(
        partition_by=(Member.team_id, ProblemVersion.problem_id), order_by=(Submission.created_at, Submission.id)
    )
    results = (
        select(Member.team_id, ProblemVersion.problem_id, Submission.created_at.label("sent_at"))
        .add_columns(time_us.label("time_us"), so_far.label("so_far"))
        .select_from(StoredResult)
        .join(Submission, Submission.id == Unindexed(StoredResult.submission_id))
        .join(ProblemVersion, ProblemVersion.id == Unindexed(StoredResult.version_id))
    )
    members = select(Member.user_id).where(Member.team_id.in_(team_ids)).correlate(None)
    found = (
        team_bests.in_contests(results)
        .where(StoredResult.user_id.in_(members), Unindexed(Member.team_id).in_(team_ids))
        .where(StoredResult.counts, ranking.IS_RANKED, Unindexed(StoredResult.device_name) == shown.device)
        .where(ProblemVersion.digest == case(digests, value=ProblemVersion.problem_id))
        .where(team_bests.IS_BEFORE_FREEZE if shown.frozen_at else true())
        .subquery()
    )
    speedup = case(baselines_us, value=found.c.problem_id) / found.c.time_us
    earned = {id: points_for(terms[id], baseline_us, found.c.time_us) for id, baseline_us in baselines_us.items()}
    rows = select(found, speedup.label("speedup"), case(earned, value=found.c.problem_id).label("points"))
    return session.execute(rows.where(found.c.time_us == found.c.so_far).order_by(found.c.sent_at)).all()


def _score(contest: Contest, bests: Mapping[int, Row[Any]], columns: Mapping[int, Column]) -> float:
    if contest.scoring is Scoring.POINTS:
        return math.fsum(best.points for best in bests.values())
    if contest.scoring is Scoring.SOLVED:
        return len(bests)
    return mean_speedup({id: best.speedup for id, best in bests.items()}, columns, contest.unsolved_speedup)


def _present_score(contest: Contest, row: Standing) -> float:
    return {Scoring.POINTS: row.points or 0, Scoring.SOLVED: row.solved}.get(contest.scoring, row.score)
