from fastapi import APIRouter

from kerneljudge.contract import Problem
from kerneljudge.contract.service import Leaderboard, ProblemSummary, Record
from kerneljudge.contract.signature import Signature
from kerneljudge_app.http.dependencies import Db, Viewer
from kerneljudge_app.http.lookup import BoardDevice, BoardVersion, Limit, NamedProblem, Offset
from kerneljudge_app.services import visibility
from kerneljudge_app.store import problems, ranking

router = APIRouter(prefix="/problems", tags=["problems"])


@router.get("")
def list_problems(db: Db, viewer: Viewer) -> list[ProblemSummary]:
    return [visibility.summary_of(version, viewer) for version in visibility.open_problems(db, viewer)]


@router.get("/{slug}")
def get_problem(version: NamedProblem, viewer: Viewer) -> Problem:
    """The manifest, statement, reference and starters. Hidden cases are shown to organizers alone."""
    return visibility.problem_for(version, viewer)


@router.get("/{slug}/signature")
def get_signature(version: NamedProblem) -> Signature:
    """The function that a bare CUDA or C++ file defines, with a starter for each, or why there is none."""
    return problems.signature_of(version)


@router.get("/{slug}/leaderboard")
def get_leaderboard(
    db: Db,
    viewer: Viewer,
    shown: BoardVersion,
    device: BoardDevice = None,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Leaderboard:
    """Each user's best time on one model of device."""
    board = ranking.leaderboard(db, shown, device or None, limit=limit, offset=offset)
    return board.model_copy(update={"problem_version": visibility.digest_for(shown, viewer)})


@router.get("/{slug}/records")
def list_records(db: Db, version: NamedProblem, device: BoardDevice = None) -> list[Record]:
    """The best time on one board, each time that it fell. Oldest first."""
    return ranking.records(db, version, ranking.leaderboard(db, version, device or None, limit=1).device)
