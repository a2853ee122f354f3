from typing import Annotated

from fastapi import APIRouter, Query

from app.access import Db, Viewer
from app.lookup import BoardDevice, NamedProblem, Offset
from app.showing import problem_for
from app.store import problems, ranking
from kerneljudge.contract import Problem
from kerneljudge.contract.service import Leaderboard, ProblemSummary

router = APIRouter(prefix="/problems", tags=["problems"])


@router.get("")
def list_problems(db: Db) -> list[ProblemSummary]:
    return [ProblemSummary.of(version.problem) for version in problems.current_versions(db)]


@router.get("/{slug}")
def get_problem(version: NamedProblem, viewer: Viewer) -> Problem:
    """The manifest, statement, reference and starters. Hidden cases are shown to organizers alone."""
    return problem_for(version, viewer)


@router.get("/{slug}/leaderboard")
def get_leaderboard(
    db: Db,
    version: NamedProblem,
    device: BoardDevice = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Offset = 0,
) -> Leaderboard:
    """Each user's best time on one model of device."""
    return ranking.leaderboard(db, version, device or None, limit=limit, offset=offset)
