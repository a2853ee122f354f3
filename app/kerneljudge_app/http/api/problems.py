from fastapi import APIRouter

from kerneljudge.contract import Problem
from kerneljudge.contract.service import BoardRecord, Leaderboard, OverallRanking, ProblemSummary, Record
from kerneljudge.contract.signature import Signature
from kerneljudge.contract.source_language import SourceLanguage
from kerneljudge_app.http.dependencies import Db, Viewer
from kerneljudge_app.http.lookup import BoardDevice, BoardVersion, Limit, NamedProblem, Offset
from kerneljudge_app.services import boards, visibility
from kerneljudge_app.store import problems, ranking

router = APIRouter(tags=["problems"])


@router.get("/problems")
def list_problems(db: Db, viewer: Viewer) -> list[ProblemSummary]:
    """Lists the problems that you may see, with their slugs, titles, tags, difficulties and versions."""
    return [visibility.summary_of(version, viewer) for version in visibility.open_problems(db, viewer)]


@router.get("/problems/{slug}")
def get_problem(version: NamedProblem, viewer: Viewer) -> Problem:
    """Returns a problem's manifest, statement, reference and starters. Only organizers see its hidden cases."""
    return visibility.problem_for(version, viewer)


@router.get("/problems/{slug}/signature")
def get_signature(version: NamedProblem) -> Signature:
    """Returns the function that a bare CUDA or C++ file must define for this problem.

    The answer has its `declaration`, `parameters` and `starters`. If the problem has no such function, `why_none` says
    why.
    """
    return problems.signature_of(version)


@router.get("/problems/{slug}/leaderboard")
def get_leaderboard(
    db: Db,
    viewer: Viewer,
    shown: BoardVersion,
    device: BoardDevice = None,
    limit: Limit = 100,
    offset: Offset = 0,
    language: SourceLanguage | None = None,
) -> Leaderboard:
    """Returns each user's best time on one model of device.

    Each of `entries` has `rank`, `user`, `speedup`, `time_us`, `margin_us`, `is_tied`, `language`, `roofline_share` and
    `is_released`. All speedups are over `baseline_us`, and `compiled_us` is the reference's time under `torch.compile`.
    `confirming` counts the users with a time that is being confirmed. `devices` and `languages` list what you can ask
    for. If `clock_versions` has more than one, the board needs a rejudge.
    """
    return boards.leaderboard(db, viewer, shown, device or None, language, limit=limit, offset=offset)


@router.get("/problems/{slug}/records")
def list_records(db: Db, version: NamedProblem, device: BoardDevice = None) -> list[Record]:
    """Lists every time that was a board's record when it was uploaded, oldest first."""
    return ranking.records(db, version, ranking.leaderboard(db, version, device or None, limit=1).device)


@router.get("/ranking")
def get_overall_ranking(db: Db, device: BoardDevice = None, limit: Limit = 100, offset: Offset = 0) -> OverallRanking:
    """Ranks the users by their points over all public problems, on one model of device."""
    return boards.overall_ranking(db, device or None, limit=limit, offset=offset)


@router.get("/records")
def list_latest_records(db: Db, viewer: Viewer, limit: Limit = 100) -> list[BoardRecord]:
    """Lists the first entry of each board, with the newest upload first."""
    return boards.latest_records(db, viewer, limit)
