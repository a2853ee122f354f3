from fastapi import APIRouter, Request, Response

from app.access import Db, Viewer
from app.lookup import BoardDevice, NamedProblem, NamedSubmission, Offset
from app.showing import live_status, may_see_private
from app.store import devices, problems, queue, ranking
from app.web.rendering import templates

_LEADERS, _PAGE_SIZE = 5, 100

router = APIRouter(include_in_schema=False)


@router.get("/")
@router.get("/problems")
def problems_page(request: Request, db: Db) -> Response:
    rows = [(version.problem, ranking.leaderboard(db, version, limit=1)) for version in problems.current_versions(db)]
    return templates.TemplateResponse(request, "problems.html", {"rows": rows})


@router.get("/problems/{slug}")
def problem_page(request: Request, db: Db, version: NamedProblem, device: BoardDevice = None) -> Response:
    board = ranking.leaderboard(db, version, device or None, limit=_LEADERS)
    hidden = sum(case.hidden for case in version.problem.manifest.cases)
    context = {"problem": version.problem.without_hidden_cases(), "hidden_cases": hidden, "board": board}
    return templates.TemplateResponse(request, "problem.html", context)


@router.get("/problems/{slug}/leaderboard")
def leaderboard_page(
    request: Request, db: Db, version: NamedProblem, device: BoardDevice = None, offset: Offset = 0
) -> Response:
    board = ranking.leaderboard(db, version, device or None, limit=_PAGE_SIZE, offset=offset)
    context = {"problem": version.problem, "board": board, "offset": offset, "page_size": _PAGE_SIZE}
    return templates.TemplateResponse(request, "leaderboard.html", context)


@router.get("/submissions/{id}")
def submission_page(request: Request, db: Db, submission: NamedSubmission, viewer: Viewer, key: str = "") -> Response:
    private = may_see_private(submission, viewer, key)
    context = {
        "status": live_status(db, submission, viewer, key),
        "title": submission.job.version.problem.manifest.title,
        "is_inline": submission.job.version.is_inline,
        "filename": submission.filename if private else None,
        "source": submission.source if private else None,
    }
    return templates.TemplateResponse(request, "submission.html", context, headers={"Cache-Control": "no-store"})


@router.get("/workers")
def workers_page(request: Request, db: Db) -> Response:
    """The workers' names and faults say something of their hosts, so those are left to the API, for organizers."""
    workers = devices.workers(db, request.app.state.settings.lease_s)
    return templates.TemplateResponse(request, "workers.html", {"workers": workers, "waiting": queue.waiting(db)})
