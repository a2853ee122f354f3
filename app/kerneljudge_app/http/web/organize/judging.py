from typing import Annotated

from fastapi import Form, Request, Response

from kerneljudge.contract.base import Line
from kerneljudge.contract.phrases import Phrase
from kerneljudge.contract.service import Review
from kerneljudge_app.http.dependencies import Db, Organizer
from kerneljudge_app.http.lookup import NamedSubmission, Offset
from kerneljudge_app.http.web.forms import done, site_router
from kerneljudge_app.http.web.rendering import PAGE_SIZE, page
from kerneljudge_app.services import operations, reviews

router = site_router(for_organizers=True)


@router.get("/organize")
def queue_page(request: Request, db: Db, organizer: Organizer) -> Response:
    return page(request, "organize/queue.html", queue=operations.view_queue(db, organizer, PAGE_SIZE))


@router.post("/organize/retry")
def retry_disturbed(request: Request, db: Db, organizer: Organizer) -> Response:
    count = operations.retry_disturbed(db, organizer, request.app.state.wake_workers)
    return done(request, Phrase("{count:,} job(s) may now be judged again.", count=count))


@router.get("/organize/held")
def held_page(request: Request, db: Db, organizer: Organizer) -> Response:
    return page(request, "organize/held.html", rows=reviews.held(db, organizer, PAGE_SIZE))


@router.post("/submissions/{id}/review")
def review(
    request: Request,
    db: Db,
    organizer: Organizer,
    visible: NamedSubmission,
    review: Annotated[Review, Form()],
    seen: Annotated[Review | None, Form()] = None,
) -> Response:
    reviews.decide(db, organizer, visible.submission, review, request.app.state.wake_workers, seen=seen)
    return done(request, Phrase("The time is {review}.", review=review))


@router.post("/submissions/{id}/unrank")
def unrank(
    request: Request, db: Db, organizer: Organizer, visible: NamedSubmission, reason: Annotated[Line, Form()]
) -> Response:
    reviews.unrank(db, organizer, visible.submission, reason, request.app.state.wake_workers)
    return done(request, "The submission is unranked. A contest's final results change only if they are reopened.")


@router.post("/submissions/{id}/restore")
def restore(request: Request, db: Db, organizer: Organizer, visible: NamedSubmission) -> Response:
    reviews.restore(db, organizer, visible.submission, request.app.state.wake_workers)
    return done(request, "The submission counts again.")


@router.get("/organize/audit")
def audit_page(request: Request, db: Db, organizer: Organizer, offset: Offset = 0) -> Response:
    rows = operations.audit_log(db, organizer, PAGE_SIZE + 1, offset)
    return page(request, "organize/audit.html", rows=rows, offset=offset)
