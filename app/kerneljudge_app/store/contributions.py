"""The standings of a contest that ranks by accepted contributions. They are read from its proposals' stored marks."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, Subquery, case, func, or_, select, true
from sqlalchemy.orm import Session

from kerneljudge.contract.contest import Contributions, Standing, Standings
from kerneljudge.contract.service import VersionState
from kerneljudge_app.store import teams
from kerneljudge_app.store.database import Unindexed
from kerneljudge_app.store.models import Contest, Member, ProblemVersion, Proposal, Team

_MILLIONTHS = 10**6  # Sums of points are rounded to millionths, so that the order of adding them does not matter.


def standings(session: Session, contest: Contest, *, is_frozen: bool, limit: int | None, offset: int) -> Standings:
    """Ranks teams by accepted proposals, rubric points and prompt bonus. Teams equal in all three share a rank."""
    is_shown = Proposal.created_at < contest.freezes_at if is_frozen else true()
    totals = _totals(contest, is_shown)
    keys = [func.coalesce(totals.c[name], 0).label(name) for name in ("accepted", "rubric", "bonus")]
    is_out = Team.disqualified.is_not(None)
    ordered = (
        select(Team.id, *keys)
        .add_columns(func.rank().over(order_by=(is_out, *(key.element.desc() for key in keys))).label("rank"))
        .add_columns(func.count().over(partition_by=(is_out, *(key.element for key in keys))).label("equals"))
        .outerjoin(totals, totals.c.team_id == Team.id)
        .where(Team.contest_id == contest.id)
        .order_by(case((is_out, Team.id), else_=0), "rank", Team.id)
    )
    page = session.execute(ordered.limit(limit).offset(offset)).all()
    return Standings(
        contest=contest.slug,
        scoring=contest.scoring,
        device=None,
        frozen_at=contest.freezes_at if is_frozen else None,
        is_final=False,
        columns=[],
        rows=list(_rows(session, contest, page, is_shown)),
        total=teams.count(session, contest),
    )


def proposed_in(contest: Contest, *columns: Any) -> Select[*tuple[Any, ...]]:
    """Selects from each `Proposal` that a `Member` made between the contest's start and its deadline."""
    is_author = (Member.contest_id == contest.id) & (Member.user_id == Unindexed(Proposal.user_id))
    return (
        select(*columns)
        .join_from(Proposal, Member, is_author)
        .where(Proposal.contest_id == contest.id)
        .where(Proposal.created_at >= contest.starts_at, Proposal.created_at < contest.ends_at)
    )


def _totals(contest: Contest, is_shown: ColumnElement[bool]) -> Subquery:
    sums = (
        func.count().label("accepted"),
        func.round(func.sum(Proposal.rubric_points) * _MILLIONTHS).label("rubric"),
        func.round(func.sum(Proposal.prompt_bonus) * _MILLIONTHS).label("bonus"),
    )
    counted = proposed_in(contest, Member.team_id, *sums).where(Proposal.counts, is_shown)
    return counted.group_by(Member.team_id).subquery()


def _pending(
    session: Session, contest: Contest, team_ids: Collection[int], is_shown: ColumnElement[bool]
) -> Counter[int]:
    """Counts each team's undecided proposals. One that a freeze hides counts as undecided, whatever its outcome."""
    its_version = select(ProblemVersion.id).where(ProblemVersion.id == Proposal.version_id)
    is_undecided = Proposal.outcome.is_(None) & its_version.where(ProblemVersion.state != VersionState.REFUSED).exists()
    rows = proposed_in(contest, Member.team_id).where(Member.team_id.in_(team_ids), or_(~is_shown, is_undecided))
    return Counter(session.scalars(rows))


def _rows(
    session: Session, contest: Contest, page: Sequence[Row[*tuple[Any, ...]]], is_shown: ColumnElement[bool]
) -> Iterator[Standing]:
    for start in range(0, len(page), teams.AT_ONCE):
        part = page[start : start + teams.AT_ONCE]
        lineups = teams.lineups(session, [row.id for row in part])
        pending = _pending(session, contest, list(lineups), is_shown)
        for row in part:
            if lineup := lineups.get(row.id):
                yield Standing(
                    rank=None if lineup.disqualified else row.rank,
                    is_tied=row.equals > 1 and not lineup.disqualified,
                    team=lineup.name,
                    members=lineup.members,
                    solved=row.accepted,
                    score=row.accepted,
                    low=row.accepted,
                    high=row.accepted,
                    cells=[],
                    contributions=Contributions(
                        accepted=row.accepted,
                        rubric_points=row.rubric / _MILLIONTHS,
                        prompt_bonus=row.bonus / _MILLIONTHS,
                        pending=pending[row.id],
                    ),
                    disqualified=lineup.disqualified,
                )
