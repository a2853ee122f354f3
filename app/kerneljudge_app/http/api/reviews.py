from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Body, HTTPException

from kerneljudge.contract.service import Review, SubmissionStatus
from kerneljudge_app.http.dependencies import Db, Organizer
from kerneljudge_app.http.lookup import Limit, NamedSubmission
from kerneljudge_app.services.visibility import status_of
from kerneljudge_app.store import audit, reviews

router = APIRouter(tags=["reviews"])


@router.get("/held")
def list_held(db: Db, organizer: Organizer, limit: Limit = 100) -> list[SubmissionStatus]:
    """Submissions whose time waits for review, oldest first."""
    return [status_of(db, submission, organizer) for submission in reviews.held(db, limit)]


@router.put("/submissions/{id}/review")
def put_review(
    db: Db, organizer: Organizer, seen: NamedSubmission, review: Annotated[Review, Body(embed=True)]
) -> SubmissionStatus:
    """`cleared` ranks a held time, and `refused` keeps it off the board."""
    if not reviews.decide(db, submission := seen.submission, review):
        raise HTTPException(
            HTTPStatus.CONFLICT, "This submission's time was never held, so there is nothing to review."
        )
    audit.commit(db, organizer, "review", f"{submission.public_id}: {review}")
    return status_of(db, submission, organizer)
