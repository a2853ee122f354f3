"""How much of a problem, a submission or a result each viewer is shown."""

import secrets

from sqlalchemy.orm import Session

from app.access import organizes
from app.store import queue
from app.store.models import ProblemVersion, Submission, User
from kerneljudge.contract import Problem, Result
from kerneljudge.contract.service import State, SubmissionStatus


def may_see_private(submission: Submission, viewer: User | None, key: str = "") -> bool:
    """The source and the log are for the owner, organizers, and whoever the owner gave the link to."""
    if organizes(viewer) or (viewer and viewer.id == submission.user_id):
        return True
    return secrets.compare_digest(key.encode(), submission.view_key.encode())


def problem_for(version: ProblemVersion, viewer: User | None) -> Problem:
    return version.problem if organizes(viewer) else version.problem.without_hidden_cases()


def result_for(result: Result, viewer: User | None, *, is_private: bool) -> Result:
    unseen: dict[str, object] = {} if organizes(viewer) else {"withheld": None}
    if not is_private:  # the log and a profile say much of the source
        unseen |= {"log": "", "cases": [case.model_copy(update={"profile": None}) for case in result.cases]}
    return result.model_copy(update=unseen)


def status_of(
    submission: Submission, viewer: User | None, key: str = "", position: int | None = None
) -> SubmissionStatus:
    job, private = submission.job, may_see_private(submission, viewer, key)
    # By the state that was read first: a result may be committed between the two queries.
    stored = job.stored_result if job.state is State.DONE else None
    return SubmissionStatus(
        id=submission.public_id,
        state=job.state,
        phase=job.phase,
        position=position,
        result=result_for(stored.result, viewer, is_private=private) if stored else None,
        review=stored.review if stored else None,
        problem=job.version.definition["slug"],
        user=submission.user.name,
        mode=submission.mode,
        device=job.device,
        entry=submission.entry,
        submitted_at=submission.created_at,
        page=f"/submissions/{submission.public_id}" + (f"?key={submission.view_key}" if private else ""),
    )


def live_status(db: Session, submission: Submission, viewer: User | None, key: str = "") -> SubmissionStatus:
    """With its place in the queue."""
    job = submission.job
    return status_of(submission, viewer, key, queue.position(db, job) if job.state is State.QUEUED else None)
