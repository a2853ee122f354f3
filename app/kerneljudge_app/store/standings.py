"""Computes a contest's standings, for its page, its route and its exports.

It reads each team's best results, which `team_bests` keeps. SQL puts the teams in order, and only those from the top
to the end of the page are scored here.
"""

import math
import statistics
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Double, case, func, literal, select, true
from sqlalchemy.orm import InstrumentedAttribute, Session

from kerneljudge.contract.contest import Cell, Column, Scoring, Stage, Standing, Standings, Terms
from kerneljudge_app.store import contests, contributions, entries, problems, ranking, repeats, teams
from kerneljudge_app.store.database import dialect_of
from kerneljudge_app.store.models import Contest, FinalRow, ProblemVersion, Submission, Team, TeamBest
from kerneljudge_app.store.ties import Bound, shared_ranks

_POINTS_DIGITS = 6  # Sums of points are rounded to this many digits, so that the order of adding them does not matter.
_SAME_SCORE = 1e-9  # Sums of the same speedups in another order differ by less than this, and must sort as equal.


class _Best(NamedTuple):
    public_id: str
    time_us: float
    margin_us: float
    speedup: float
    was_measured_again: bool
    points: float


@dataclass(frozen=True)
class _Scored:
    team_id: int
    bests: Mapping[int, _Best]  # The keys are the problems' ids.
    score: float
    low: float
    high: float

    @property
    def points(self) -> float:
        return round(math.fsum(best.points for best in self.bests.values()), _POINTS_DIGITS)


def standings(
    session: Session, contest: Contest, *, is_live: bool = False, limit: int | None = None, offset: int = 0
) -> Standings:
    """Returns a page of the standings.

    `is_live` gives the organizers' view, which shows the problems before the start, and the uploads since the freeze.
    """
    is_frozen = contest.is_sealed and not is_live
    if contest.is_final and not is_frozen:
        return _final(session, contest, limit, offset)
    if contest.scoring is Scoring.CONTRIBUTIONS:
        return contributions.standings(session, contest, is_frozen=is_frozen, limit=limit, offset=offset)
    is_unopened = contest.stage is Stage.UPCOMING and not is_live
    versions = [] if is_unopened else problems.versions_in(session, contest)
    out = list(session.scalars(entries.disqualified(contest).order_by(Team.id)))
    in_view = _in_view(contest, is_frozen=is_frozen)
    can_rank = TeamBest.team_id.not_in(out) if out else true()
    device = _device(session, contest, in_view, can_rank & entries.by_rules_of(versions))
    in_view &= TeamBest.device_name == device
    terms = contests.terms_of(contest)
    # A problem may have been added since the contest was read.
    versions = [version for version in versions if version.problem_id in terms]
    columns = {
        version.problem_id: _column(session, contest, version, terms[version.problem_id], in_view & can_rank)
        for version in versions
    }
    baselines_us = {id: column.baseline_us for id, column in columns.items() if column.baseline_us}
    repeated = {} if is_frozen else entries.measured_again(session, contest, versions)
    pooled = {id: time for id, results in repeated.items() if (time := repeats.pool(results))}

    # The teams are read from the top to one past the page, since a tie can reach beyond the page on either side.
    end = None if limit is None else offset + limit
    wanted = None if end is None else end + 1 + len(out)
    bests = _bests(session, contest, in_view & entries.by_rules_of(versions), baselines_us, terms, pooled, out, wanted)
    scored = [
        _score(id, bests.get(id, {}), columns, contest.unsolved_speedup)
        for id in _in_order(session, contest, bests, out, wanted)
    ]
    ranks = shared_ranks(_interval(each, contest.scoring) for each in scored[: len(scored) - len(out)])
    page = list(zip(scored, [*ranks, *[(None, False)] * len(out)], strict=True))[offset:end]
    return Standings(
        contest=contest.slug,
        scoring=contest.scoring,
        device=device,
        frozen_at=contest.freezes_at if is_frozen else None,
        is_final=False,
        columns=list(columns.values()),
        rows=list(_rows(session, contest, columns, page, is_frozen=is_frozen)),
        total=teams.count(session, contest),
    )


def problems_with_mixed_clocks(session: Session, contest: Contest) -> list[str]:
    """Returns the slugs of the problems on which the teams' best times come from several versions of the clock."""
    versions = problems.versions_in(session, contest)
    in_view = _in_view(contest, is_frozen=False)
    in_view &= TeamBest.device_name == _device(session, contest, in_view, entries.by_rules_of(versions))
    return [
        version.definition["slug"]
        for version in versions
        if _varies(session, TeamBest.clock_version, in_view & _on_board_of(version))
    ]


def _in_view(contest: Contest, *, is_frozen: bool) -> ColumnElement[bool]:
    return (TeamBest.contest_id == contest.id) & (TeamBest.is_frozen == is_frozen)


def _on_board_of(version: ProblemVersion) -> ColumnElement[bool]:
    return (TeamBest.problem_id == version.problem_id) & (TeamBest.digest == version.digest)


def _varies(session: Session, column: InstrumentedAttribute[Any], which: ColumnElement[bool]) -> bool:
    """Returns whether a column has more than one value among these rows. It reads only the two ends of an index."""
    ends = (select(column).where(which).order_by(order).limit(1) for order in (column.asc(), column.desc()))
    least, greatest = session.execute(select(*(each.scalar_subquery() for each in ends))).one()
    return bool(least != greatest)


def _final(session: Session, contest: Contest, limit: int | None, offset: int) -> Standings:
    rows = select(FinalRow.standing).where(FinalRow.contest_id == contest.id, FinalRow.position >= offset)
    page = session.scalars(rows.order_by(FinalRow.position).limit(limit)).all()
    return Standings.model_validate({**(contest.final_standings or {}), "scoring": contest.scoring, "rows": page})


def _device(
    session: Session, contest: Contest, in_view: ColumnElement[bool], counts: ColumnElement[bool]
) -> str | None:
    """Returns the model of device that the contest is ranked on: of those that it allows, the one most teams used."""
    used = select(TeamBest.device_kind, TeamBest.device_name, TeamBest.team_id).where(in_view, counts)
    named = used.where(TeamBest.device_name == contest.device).limit(1)
    if not _varies(session, TeamBest.device_name, in_view):
        used = used.limit(1)  # With only one model, the teams need not be counted.
    elif contest.device and session.execute(named).first():
        used = named
    rows = used.subquery()
    boards = ranking.busiest_boards(session, rows, func.count(rows.c.team_id.distinct()))
    return ranking.choose_board(boards, contest.device)[1]


def _column(
    session: Session, contest: Contest, version: ProblemVersion, terms: Terms, which: ColumnElement[bool]
) -> Column:
    on_board = which & _on_board_of(version)
    total = session.scalar(select(func.count()).where(on_board)) or 0
    in_order = select(TeamBest.baseline_us).where(on_board).order_by(TeamBest.baseline_us)
    middle = session.scalars(in_order.offset(max(total - 1, 0) // 2).limit(2 - total % 2)).all()
    return Column(
        problem=version.definition["slug"],
        title=problems.title_in(session, contest, version),
        baseline_us=statistics.fmean(middle) if middle else None,
        weight=terms.weight,
    )


def _bests(
    session: Session,
    contest: Contest,
    which: ColumnElement[bool],
    baselines_us: Mapping[int, float],
    terms: Mapping[int, Terms],
    pooled: Mapping[int, repeats.PooledTime],
    out: Collection[int],
    limit: int | None,
) -> dict[int, dict[int, _Best]]:
    """Returns the best results of the first `limit` teams that have any, in the order of the standings.

    The disqualified teams in `out` come first, so that the limit never cuts them off.
    """
    if not baselines_us:
        return {}
    time_us: ColumnElement[float] = TeamBest.time_us.expression
    if pooled:
        again = case({id: each.time_us for id, each in pooled.items()}, value=TeamBest.submission_id)
        time_us = case((TeamBest.submission_id.in_(pooled), again), else_=time_us)
    # This sorts as the score does: by the sum of the logarithms of how far a team's times beat the time that an
    # unsolved problem counts as.
    floors_us = {id: baseline_us / contest.unsolved_speedup for id, baseline_us in baselines_us.items()}
    greatest = func.max if dialect_of(session) == "sqlite" else func.greatest
    gain: ColumnElement[float] = func.ln(
        greatest(case(floors_us, value=TeamBest.problem_id) / time_us, 1.0), type_=Double
    )
    if weights := {id: terms[id].weight for id in baselines_us if terms[id].weight != 1}:
        gain = gain * case(weights, value=TeamBest.problem_id, else_=1.0)
    total = func.round(func.sum(gain) / _SAME_SCORE)
    keys = [func.count(), total] if contest.scoring is Scoring.SOLVED else [total, func.count()]
    points: ColumnElement[float] = literal(0.0)
    if contest.scoring is Scoring.POINTS:
        by_problem = {id: points_for(terms[id], baseline_us, time_us) for id, baseline_us in baselines_us.items()}
        points = case(by_problem, value=TeamBest.problem_id)
        keys.insert(0, func.round(func.sum(points) * 10**_POINTS_DIGITS))
    labelled = [key.label(f"key_{at}") for at, key in enumerate([TeamBest.team_id.in_(out), *keys] if out else keys)]
    order = select(TeamBest.team_id, *labelled).where(which).group_by(TeamBest.team_id)
    top = order.order_by(*(key.desc() for key in labelled), TeamBest.team_id).limit(limit).subquery()
    rows = session.execute(
        select(TeamBest.team_id, TeamBest.problem_id, TeamBest.submission_id, Submission.public_id)
        .add_columns(TeamBest.time_us, TeamBest.margin_us, points.label("points"))
        .join_from(top, TeamBest, TeamBest.team_id == top.c.team_id)
        .join(Submission, Submission.id == TeamBest.submission_id)
        .where(which)
        .order_by(*(top.c[key.name].desc() for key in labelled), top.c.team_id)
    )
    found = defaultdict[int, dict[int, _Best]](dict)
    for row in rows:
        if row.problem_id in baselines_us:  # A problem has no baseline if only disqualified teams have solved it.
            time = pooled.get(row.submission_id, row)
            speedup = baselines_us[row.problem_id] / time.time_us
            best = _Best(row.public_id, time.time_us, time.margin_us, speedup, row.submission_id in pooled, row.points)
            found[row.team_id][row.problem_id] = best
    return found


def points_for(terms: Terms, baseline_us: float, time_us: ColumnElement[float]) -> ColumnElement[float]:
    """Returns the SQL expression for the points that a time earns on one problem."""
    least = literal(float(terms.weight * terms.points))
    steps = [(baseline_us / time_us >= each.speedup, terms.weight * each.points) for each in reversed(terms.thresholds)]
    return case(*steps, else_=least) if steps else least


def _in_order(
    session: Session, contest: Contest, solvers: Collection[int], out: Sequence[int], limit: int | None
) -> list[int]:
    """Returns the ids of the teams that have solved something, then of the others, and then of the disqualified."""
    ordered = dict.fromkeys(solvers)
    if limit is None or len(ordered) < limit:
        first = select(Team.id).filter_by(contest_id=contest.id).order_by(Team.id).limit(limit)
        ordered |= dict.fromkeys(session.scalars(first))
    for id in out:
        ordered.pop(id, None)
    return [*ordered, *out]


def _score(team_id: int, bests: Mapping[int, _Best], columns: Mapping[int, Column], floor: float) -> _Scored:
    def mean(side: int) -> float:
        """Returns the score with every time at the slow end of its interval (+1), the fast end (-1), or as measured
        (0).
        """
        speedups = {id: best.speedup / (1 + side * best.margin_us / best.time_us) for id, best in bests.items()}
        return mean_speedup(speedups, columns, floor)

    return _Scored(team_id, bests, score=mean(0), low=mean(+1), high=mean(-1))


def mean_speedup(speedups: Mapping[int, float], columns: Mapping[int, Column], floor: float) -> float:
    """Returns the weighted geometric mean of speedups by problem. An unsolved or slower problem counts as `floor`."""
    weighted = [(max(speedups.get(id, floor), floor), column.weight) for id, column in columns.items()]
    return _geometric_mean(weighted or [(floor, 1)])


def _interval(team: _Scored, scoring: Scoring) -> tuple[Bound, Bound, Bound]:
    first = len(team.bests) if scoring is Scoring.SOLVED else team.points
    return (-first, -team.high), (-first, -team.score), (-first, -team.low)


def _rows(
    session: Session,
    contest: Contest,
    columns: Mapping[int, Column],
    page: Sequence[tuple[_Scored, tuple[int | None, bool]]],
    *,
    is_frozen: bool,
) -> Iterator[Standing]:
    has_points = contest.scoring is Scoring.POINTS
    for start in range(0, len(page), teams.AT_ONCE):
        part = page[start : start + teams.AT_ONCE]
        ids = [team.team_id for team, _ in part]
        pending = entries.pending(session, contest, ids, is_frozen=is_frozen)
        lineups = teams.lineups(session, ids)
        for team, (rank, is_tied) in part:
            if lineup := lineups.get(team.team_id):  # The team may have been dissolved since it was scored.
                yield Standing(
                    rank=rank,
                    is_tied=is_tied,
                    team=lineup.name,
                    members=lineup.members,
                    solved=len(team.bests),
                    score=team.score,
                    low=team.low,
                    high=team.high,
                    cells=[
                        _cell(each, team.bests.get(id), pending[team.team_id, id], has_points=has_points)
                        for id, each in columns.items()
                    ],
                    points=team.points if has_points else None,
                    disqualified=lineup.disqualified,
                )


def _cell(column: Column, best: _Best | None, pending: int, *, has_points: bool) -> Cell:
    if best is None:
        return Cell(problem=column.problem, points=0 if has_points else None, pending=pending)
    return Cell(
        problem=column.problem,
        time_us=best.time_us,
        margin_us=best.margin_us,
        speedup=best.speedup,
        submission_id=best.public_id,
        was_measured_again=best.was_measured_again,
        points=round(best.points, _POINTS_DIGITS) if has_points else None,
        pending=pending,
    )


def _geometric_mean(weighted: Sequence[tuple[float, float]]) -> float:
    """Returns a weighted geometric mean. The sums are exact, so the same speedups in any order give the same score."""
    logarithms = math.fsum(weight * math.log(value) for value, weight in weighted)
    return math.exp(logarithms / math.fsum(weight for _, weight in weighted))
