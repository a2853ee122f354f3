"""The leaderboards as one viewer reads them: one problem's, the overall ranking, and the latest records."""

from sqlalchemy.orm import Session

from kerneljudge.contract.service import BoardRecord, Leaderboard, OverallRanking
from kerneljudge.contract.source_language import SourceLanguage
from kerneljudge_app.services import visibility
from kerneljudge_app.store import overall, ranking
from kerneljudge_app.store.models import ProblemVersion, User


def leaderboard(
    db: Session,
    viewer: User | None,
    version: ProblemVersion,
    device: str | None,
    language: SourceLanguage | None,
    *,
    limit: int,
    offset: int,
) -> Leaderboard:
    board = ranking.leaderboard(db, version, device, limit=limit, offset=offset, language=language)
    released = visibility.released_among(db, viewer, version.problem_id, [each.submission_id for each in board.entries])
    entries = [each.model_copy(update={"is_released": each.submission_id in released}) for each in board.entries]
    return board.model_copy(
        update={
            "problem_version": visibility.digest_for(version, viewer),
            "entries": entries,
            "languages": ranking.languages_on(db, version.rules, board.device),
            "compiled_us": ranking.compiled_time(db, version.rules, board.device),
        }
    )


def overall_ranking(db: Session, device: str | None, *, limit: int, offset: int = 0) -> OverallRanking:
    """Ranks users over the problems that an anonymous visitor sees, so that the ranking is the same for everyone."""
    return overall.overall_ranking(db, visibility.open_problems(db, None), device, limit=limit, offset=offset)


def latest_records(db: Session, viewer: User | None, limit: int) -> list[BoardRecord]:
    return overall.latest_records(db, visibility.open_problems(db, viewer), limit)
