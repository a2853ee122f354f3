from typing import Annotated

from fastapi import APIRouter, Body, Query, Request

from kerneljudge.contract.base import Line
from kerneljudge.contract.service import Review, SubmissionStatus
from kerneljudge.contract.similarity import SimilarityReport
from kerneljudge_app.http.dependencies import Db, Organizer
from kerneljudge_app.http.lookup import Limit, NamedProblem, NamedSubmission, find_contest
from kerneljudge_app.services import copying, reviews

router = APIRouter(tags=["reviews"])


@router.get("/held")
def list_held(db: Db, organizer: Organizer, limit: Limit = 100) -> list[SubmissionStatus]:
    """For organizers. Lists the submissions whose time is held for review, oldest first."""
    return reviews.held(db, organizer, limit)


@router.put("/submissions/{id}/review")
def put_review(
    request: Request,
    db: Db,
    organizer: Organizer,
    visible: NamedSubmission,
    review: Annotated[Review, Body(embed=True)],
) -> SubmissionStatus:
    """For organizers. Decides on a held time: `cleared` ranks it, and `refused` keeps it off the board."""
    return reviews.decide(db, organizer, visible.submission, review, request.app.state.wake_workers)


@router.put("/submissions/{id}/unranking")
def unrank_submission(
    request: Request,
    db: Db,
    organizer: Organizer,
    visible: NamedSubmission,
    reason: Annotated[Line, Body(embed=True, description="Shown to whoever may see the submission")],
) -> SubmissionStatus:
    """For organizers. Takes a submission off every board, and out of every contest that is not final.

    Rejudges do not undo that.
    """
    return reviews.unrank(db, organizer, visible.submission, reason, request.app.state.wake_workers)


@router.delete("/submissions/{id}/unranking")
def restore_submission(request: Request, db: Db, organizer: Organizer, visible: NamedSubmission) -> SubmissionStatus:
    """For organizers. Lets an unranked submission count again."""
    return reviews.restore(db, organizer, visible.submission, request.app.state.wake_workers)


@router.get("/problems/{slug}/similar")
def find_similar(
    db: Db,
    organizer: Organizer,
    version: NamedProblem,
    contest: Annotated[str | None, Query(description="Compare only the uploads to this contest")] = None,
) -> SimilarityReport:
    """For organizers. Lists pairs of accepted solutions that are alike, apart from their starters' code.

    The report changes no result.
    """
    return copying.report(db, organizer, version, find_contest(db, contest) if contest else None)
