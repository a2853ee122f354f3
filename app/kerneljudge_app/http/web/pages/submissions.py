from fastapi import Request, Response

from kerneljudge.contract import Mode
from kerneljudge.contract.problem import Slug
from kerneljudge_app.http.api import submissions as api
from kerneljudge_app.http.dependencies import Caller, Db, Viewer
from kerneljudge_app.http.lookup import NamedSubmission, Offset
from kerneljudge_app.http.web.forms import done, site_router
from kerneljudge_app.http.web.rendering import PAGE_SIZE, page
from kerneljudge_app.services import uploads, visibility
from kerneljudge_app.services.visibility import Sight
from kerneljudge_app.store import results, submissions

router = site_router()


@router.get("/submissions")
def submissions_page(
    request: Request, db: Db, caller: Caller, problem: Slug | None = None, everyone: bool = False, offset: Offset = 0
) -> Response:
    rows = api.list_submissions(db, caller, problem, everyone, PAGE_SIZE + 1, offset)
    return page(request, "submissions.html", rows=rows, problem=problem, everyone=everyone, offset=offset)


@router.get("/submissions/{id}")
def submission_page(request: Request, db: Db, seen: NamedSubmission, viewer: Viewer, key: str = "") -> Response:
    submission, shows_source = seen.submission, seen.sight >= Sight.SOURCE
    return page(
        request,
        "submission.html",
        status=visibility.status_of(db, submission, viewer, seen.sight),
        manifest=submission.job.version.problem.manifest,
        is_inline=submission.job.version.is_inline,
        is_own=seen.sight is Sight.OWNER,
        filename=submission.filename if shows_source else None,
        source=submission.source if shows_source else None,
        earlier=results.history(submission)[:-1],
        key=key,
    )


@router.post("/submissions/{id}/cancel")
def cancel(request: Request, db: Db, caller: Caller, seen: NamedSubmission) -> Response:
    api.cancel_submission(db, caller, seen)
    return done(request)


@router.post("/submissions/{id}/profile")
def profile(request: Request, db: Db, caller: Caller, seen: NamedSubmission) -> Response:
    """Sends the same file again, in the mode that lists its kernels."""
    api.require_sight(seen, caller, Sight.SOURCE)
    old = seen.submission
    upload = submissions.Upload(old.source, old.filename, Mode.PROFILE, old.entry)
    status = uploads.take(request, db, caller, old.job.version.owner.slug, upload, old.job.device)
    return done(request, to=f"/submissions/{status.id}")
