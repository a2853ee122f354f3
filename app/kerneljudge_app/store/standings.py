"""The one place that ranks a contest, for its page, its route and its exports."""

import math
import statistics
from collections.abc import Iterable, Sequence

from sqlalchemy.orm import Session

from kerneljudge.contract.contest import Cell, Column, Scoring, Stage, Standing, Standings
from kerneljudge_app.store import entries, problems, secrecy
from kerneljudge_app.store.entries import TeamBest
from kerneljudge_app.store.models import Contest, Team
from kerneljudge_app.store.ties import Bound, shared_ranks


def standings(session: Session, contest: Contest, *, is_live: bool = False) -> Standings:
    """`is_live` is the organizers' view: with the problems before the start, and the uploads since a freeze."""
    own = {part.problem_id for part in contest.parts}
    # Another contest's freeze counts too, if it seals uploads that count in this one.
    begun = {} if is_live else secrecy.freezes(session)
    freezes = {id: at for id, at in begun.items() if id in own and at < contest.ends_at}
    if contest.is_final and not freezes:
        return Standings.model_validate(contest.final_standings)
    is_unopened = contest.stage is Stage.UPCOMING and not is_live
    versions = [] if is_unopened else problems.versions_in(session, contest)
    device, bests = entries.bests(session, contest, freezes)
    pending = entries.count_uploads(
        session, contest, entries.IS_UNFINISHED | entries.IS_HELD | secrecy.sealed_by(freezes)
    )
    teams, columns = contest.teams, {}
    for version in versions:
        times_us = [best.baseline_us for team in teams if (best := bests.get((team.id, version.problem_id)))]
        columns[version.problem_id] = Column(
            problem=version.definition["slug"],
            title=version.definition["manifest"]["title"],
            baseline_us=statistics.median(times_us) if times_us else None,
        )
    rows = [
        _standing(
            team,
            [_cell(column, bests.get((team.id, id)), pending.get((team.id, id), 0)) for id, column in columns.items()],
            contest.unsolved_speedup,
        )
        for team in teams
    ]
    return Standings(
        contest=contest.slug,
        device=device,
        frozen_at=min(freezes.values(), default=None),
        is_final=False,
        columns=list(columns.values()),
        rows=[
            *_ranked([row for row in rows if not row.disqualified], contest),
            *filter(lambda r: r.disqualified, rows),
        ],
    )


def _cell(column: Column, best: TeamBest | None, pending: int) -> Cell:
    if best is None or column.baseline_us is None:
        return Cell(problem=column.problem, pending=pending)
    return Cell(
        problem=column.problem,
        time_us=best.time_us,
        margin_us=best.margin_us,
        speedup=column.baseline_us / best.time_us,
        submission_id=best.public_id,
        was_measured_again=best.was_measured_again,
        pending=pending,
    )


def _standing(team: Team, cells: list[Cell], floor: float) -> Standing:
    def mean(side: int) -> float:
        """With each time moved to one end of its interval, or with 0 left where it is."""
        speedups = (
            cell.speedup / (1 + side * (cell.margin_us or 0) / cell.time_us) if cell.speedup and cell.time_us else 0
            for cell in cells
        )
        return _geometric_mean([max(speedup, floor) for speedup in speedups] or [floor])

    return Standing(
        rank=None,
        team=team.name,
        members=[member.user.name for member in team.members],
        solved=sum(cell.time_us is not None for cell in cells),
        score=mean(0),
        low=mean(+1),
        high=mean(-1),
        cells=cells,
        disqualified=team.disqualified,
    )


def _ranked(rows: Iterable[Standing], contest: Contest) -> list[Standing]:
    def bound(row: Standing, score: float) -> Bound:
        return (-row.solved if contest.scoring is Scoring.SOLVED else 0, -score)

    ordered = sorted(rows, key=lambda row: bound(row, row.score))
    ranks = shared_ranks((bound(row, row.high), bound(row, row.score), bound(row, row.low)) for row in ordered)
    return [
        row.model_copy(update={"rank": rank, "is_tied": is_tied})
        for row, (rank, is_tied) in zip(ordered, ranks, strict=True)
    ]


def _geometric_mean(values: Sequence[float]) -> float:
    """Exactly summed, so that the same speedups on other problems give the same score."""
    return math.exp(math.fsum(map(math.log, values)) / len(values))
