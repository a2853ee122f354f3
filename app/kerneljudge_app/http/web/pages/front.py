"""The pages that look across problems: the front page and the overall ranking."""

from fastapi import Request, Response

from kerneljudge_app.http.dependencies import Db, Viewer
from kerneljudge_app.http.lookup import BoardDevice, Offset
from kerneljudge_app.http.web.forms import site_router
from kerneljudge_app.http.web.rendering import PAGE_SIZE, page
from kerneljudge_app.services import boards, contests, visibility
from kerneljudge_app.store.overall import SCORING_PLACES

_CONTESTS, _RECORDS, _STARTERS = 6, 8, 6

router = site_router()


@router.get("/")
def front_page(request: Request, db: Db, viewer: Viewer) -> Response:
    problems = [visibility.summary_of(version, viewer) for version in visibility.open_problems(db, viewer)]
    return page(
        request,
        "front.html",
        contests=contests.unfinished(db, viewer, _CONTESTS),
        records=boards.latest_records(db, viewer, _RECORDS),
        problem_count=len(problems),
        first_problems=sorted(problems, key=lambda each: each.difficulty != "easy")[:_STARTERS],
    )


@router.get("/ranking")
def ranking_page(request: Request, db: Db, device: BoardDevice = None, offset: Offset = 0) -> Response:
    ranking = boards.overall_ranking(db, device or None, limit=PAGE_SIZE, offset=offset)
    return page(request, "ranking.html", ranking=ranking, scoring_places=SCORING_PLACES, offset=offset)
