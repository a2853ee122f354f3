"""How much of a problem, a submission or a result each viewer is shown."""

import secrets
from enum import IntEnum

from sqlalchemy.orm import Session

from kerneljudge.contract import Problem, Result
from kerneljudge.contract.service import State, SubmissionStatus
from kerneljudge_app.http.dependencies import organizes
from kerneljudge_app.store import confirmations, disturbances, queue, secrecy
from kerneljudge_app.store.models import ProblemVersion, Submission, User


class Sight(IntEnum):
    """Each level includes those before it."""

    NOTHING = 0  # its problem is unopened, or a freeze seals it
    VERDICT = 1
    SOURCE = 2  # and the log: for teammates, whoever has the owner's link, and all once a contest releases it
    OWNER = 3  # and organizers


def sight_of(db: Session, submission: Submission, viewer: User | None, key: str = "") -> Sight:
    if organizes(viewer) or (viewer and viewer.id == submission.user_id):
        return Sight.OWNER
    has_key = secrets.compare_digest(key.encode(errors="replace"), submission.view_key.encode())
    if has_key or secrecy.is_shared(db, submission, viewer):
        return Sight.SOURCE
    is_open = secrecy.is_open(db, submission.job.version.problem_id, viewer)
    return Sight.VERDICT if is_open and not secrecy.is_sealed(db, submission) else Sight.NOTHING


def problem_for(version: ProblemVersion, viewer: User | None) -> Problem:
    return version.problem if organizes(viewer) else version.problem.without_hidden_cases()


def result_for(result: Result, viewer: User | None, sight: Sight) -> Result:
    unseen: dict[str, object] = {} if organizes(viewer) else {"withheld": None}
    if sight < Sight.SOURCE:  # these say much of the source
        cases = [case.model_copy(update={"profile": None}) for case in result.cases]
        unseen |= {"log": "", "diagnostics": [], "cases": cases}
    return result.model_copy(update=unseen)


def status_of(db: Session, submission: Submission, viewer: User | None, sight: Sight = Sight.OWNER) -> SubmissionStatus:
    job = submission.job
    # By the state that was read first: a result may be committed between the two queries.
    stored = job.stored_result if job.state is State.DONE else None
    result = stored.result if stored else disturbances.pending_result(job)
    state = State.DONE if result else job.state  # The verdict is in, even if its time is to be measured again.
    return SubmissionStatus(
        id=submission.public_id,
        state=state,
        phase=None if result else job.phase,
        position=queue.position(db, job) if state is State.QUEUED else None,
        result=result_for(result, viewer, sight) if result else None,
        review=stored.review if stored else None,
        confirmation=confirmations.describe(db, job, stored, result),
        problem=job.version.definition["slug"],
        user=submission.user.name,
        mode=submission.mode,
        device=job.device,
        entry=submission.entry,
        submitted_at=submission.created_at,
        page=page_of(submission.public_id, submission.view_key if sight is Sight.OWNER else None),
    )


def page_of(public_id: str, key: str | None) -> str:
    return f"/submissions/{public_id}" + (f"?key={key}" if key else "")
