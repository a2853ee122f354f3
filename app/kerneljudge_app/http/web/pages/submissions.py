from fastapi import Request, Response

from kerneljudge.contract.problem import Slug
from kerneljudge.contract.result import Result
from kerneljudge.contract.submission import Submission
from kerneljudge_app.http.dependencies import Caller, Db, Viewer
from kerneljudge_app.http.lookup import NamedSubmission, Offset, RejudgeId
from kerneljudge_app.http.web import live
from kerneljudge_app.http.web.forms import done, site_router
from kerneljudge_app.http.web.rendering import PAGE_SIZE, page
from kerneljudge_app.services import submissions, uploads, visibility
from kerneljudge_app.services.visibility import Access

_OFFERED = 20  # of the viewer's submissions, to compare with
_LISTED_CHARACTERS = 64 << 10  # of the files other than the main one

router = site_router()


@router.get("/submissions")
def submissions_page(
    request: Request, db: Db, caller: Caller, problem: Slug | None = None, everyone: bool = False, offset: Offset = 0
) -> Response:
    rows = submissions.listed(db, caller, problem, PAGE_SIZE + 1, offset, everyone=everyone)
    return page(request, "submissions.html", rows=rows, problem=problem, everyone=everyone, offset=offset)


@router.get("/submissions/{id}")
def submission_page(
    request: Request, db: Db, viewer: Viewer, visible: NamedSubmission, key: str = "", rejudge: RejudgeId = None
) -> Response:
    submission = visible.submission
    if live.is_wanted(request):
        return live.submission_stream(request, viewer, submission.public_id, key)
    job = submissions.job_for(visible, rejudge)
    status = submissions.status_of(db, visible, job)
    shows_source = visible.access >= Access.SOURCE
    return page(
        request,
        "submission.html",
        status=status,
        stage=live.submission_stage(status) if job.is_current else "",
        manifest=job.version.problem.manifest.model_copy(update={"title": job.version.title}),
        is_inline=job.version.is_inline,
        is_own=visible.access >= Access.OWNER,
        filename=submission.filename if shows_source else None,
        source=submission.source if shows_source else None,
        files=_listed(submission.code, status.result) if shows_source else {},
        other_results=submissions.history(visible, with_current=False) if job.is_current else [],
        previewed_rejudge=None if job.is_current else rejudge,
        key=key,
    )


@router.get("/submissions/{id}/compare")
def comparison_page(
    request: Request, db: Db, viewer: Viewer, visible: NamedSubmission, other: str = "", key: str = ""
) -> Response:
    submission, other = visible.submission, other.strip()
    comparison = submissions.comparison(db, visibility.find_submission(db, viewer, other), visible) if other else None
    own = submissions.listed(db, viewer, submission.job.version.owner.slug, _OFFERED) if viewer else []
    offered = [row for row in own if row.id not in (submission.public_id, other)]
    return page(
        request, "comparison.html", id=submission.public_id, other=other, comparison=comparison, own=offered, key=key
    )


def _listed(code: Submission, result: Result | None) -> dict[str, str | None]:
    """A file has no text here once the page is long, unless it is the main one or the result points at it."""
    files: dict[str, str | None] = {code.format.main_file: code.source}
    room = _LISTED_CHARACTERS
    for path, text in code.other_files.items():
        if len(text) <= room or (result and result.file == path):
            files[path] = text
            room -= len(text)
        else:
            files[path] = None
    return files


@router.post("/submissions/{id}/cancel")
def cancel(request: Request, db: Db, caller: Caller, visible: NamedSubmission) -> Response:
    submissions.cancel(db, caller, visible)
    return done(request)


@router.post("/submissions/{id}/revoke-link")
def revoke_link(request: Request, db: Db, caller: Caller, visible: NamedSubmission) -> Response:
    status = submissions.revoke_link(db, caller, visible)
    return done(request, "Earlier links no longer show the source.", to=f"/submissions/{status.id}")


@router.post("/submissions/{id}/profile")
def profile(request: Request, db: Db, caller: Caller, visible: NamedSubmission) -> Response:
    status = uploads.profile(db, caller, visible, request.app.state.settings, request.app.state.wake_workers)
    return done(request, to=f"/submissions/{status.id}")
