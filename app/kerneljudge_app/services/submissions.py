"""Reading, listing and cancelling submissions."""

from sqlalchemy.orm import Session

from kerneljudge.contract import Result
from kerneljudge.contract.comparison import Comparison, Side, compare_sides
from kerneljudge.contract.service import PastSubmission, Repeat, State, SubmissionStatus
from kerneljudge_app.services import visibility
from kerneljudge_app.services.rights import require_organizer
from kerneljudge_app.services.visibility import Access, VisibleSubmission
from kerneljudge_app.store import audit, confirmations, disturbances, queue, ranking, results, submissions
from kerneljudge_app.store.models import Job, Submission, User
from kerneljudge_app.store.refusals import Conflict, NotFound


def listed(
    db: Session, actor: User, problem: str | None, limit: int, offset: int = 0, *, everyone: bool = False
) -> list[PastSubmission]:
    if everyone:
        require_organizer(actor)
    return submissions.past(db, None if everyone else actor, problem, limit, offset)


def status_of(db: Session, visible: VisibleSubmission, job: Job | None = None) -> SubmissionStatus:
    """Returns the status of a submission as its viewer may see it. `job` defaults to the submission's current job."""
    submission, access = visible.submission, visible.access
    job = job or submission.job
    # This goes by the state that was already read, since a result may be committed between the two queries.
    stored = job.stored_result if job.state is State.DONE else None
    result = stored.result if stored else disturbances.pending_result(job)
    state = State.DONE if result else job.state  # The verdict is in, even if its time is to be measured again.
    time_us, baseline_us, speedup = None, None, None
    if stored and stored.time_us and stored.speedup:
        time_us = stored.ranked_us or stored.time_us
        baseline_us = ranking.baseline_of(db, job.version.rules, stored.device_name) or stored.time_us * stored.speedup
        speedup = baseline_us / time_us
    confirmation = None
    if not submission.unranking:
        confirmation = confirmations.describe(db, job, stored, result, with_reason=access >= Access.SOURCE)
    return SubmissionStatus(
        id=submission.public_id,
        state=state,
        phase=None if result else job.phase,
        why_stock=job.why_stock if access >= Access.SOURCE and not result else None,
        position=queue.position(db, job) if state is State.QUEUED else None,
        result=visibility.result_for(result, job.version, access) if result else None,
        review=stored.review if stored else None,
        confirmation=confirmation,
        time_us=time_us,
        baseline_us=baseline_us,
        speedup=speedup,
        repeats=_repeats(db, visible),
        unranked=submission.unranking.reason if submission.unranking else None,
        problem=job.version.definition["slug"],
        user=submission.user.name,
        mode=submission.mode,
        device=job.device,
        entry=submission.entry if access >= Access.SOURCE else None,
        submitted_at=submission.created_at,
        page=page_of(submission.public_id, submission.view_key if access >= Access.OWNER else None),
    )


def own_status(db: Session, actor: User, submission: Submission) -> SubmissionStatus:
    """Returns the status of a submission for its owner or an organizer."""
    return status_of(db, VisibleSubmission(submission, visibility.access_to(db, actor, submission)))


def comparison(db: Session, first: VisibleSubmission, second: VisibleSubmission) -> Comparison:
    """Compares two submissions, using only what the viewer may see of each."""
    sides = (
        Side.of_submission(status_of(db, each), each.submission.code.files if each.access >= Access.SOURCE else None)
        for each in (first, second)
    )
    return compare_sides(*sides)


def job_for(visible: VisibleSubmission, rejudge_id: int | None) -> Job:
    """Returns the current job or, for an organizer, that of a rejudge, which need not have been applied."""
    if rejudge_id is None:
        return visible.submission.job
    jobs = visible.submission.jobs if visible.access is Access.ORGANIZER else []
    if job := next((job for job in jobs if job.rejudge_id == rejudge_id), None):
        return job
    raise NotFound("There is no rejudge {rejudge_id} of this submission for you.", rejudge_id=rejudge_id)


def history(visible: VisibleSubmission, *, with_current: bool = True) -> list[Result]:
    """Returns the submission's first result, and that of each rejudge that was applied to it."""
    current_id = visible.submission.job.id
    found = (each for each in results.history(visible.submission) if with_current or each.job_id != current_id)
    return [visibility.result_for(each.result, each.version, visible.access) for each in found]


def cancel(db: Session, actor: User, visible: VisibleSubmission) -> SubmissionStatus:
    submission = visibility.require(actor, visible, Access.OWNER)
    if queue.cancel(db, Job.id == submission.job.id):
        queue.cancel(db, Job.submission_id == submission.id)  # An open rejudge may have queued the submission too.
        if actor.id != submission.user_id:
            audit.record(db, actor, "cancel", audit.subject_of(submission))
    db.commit()
    db.refresh(submission.job)
    if submission.job.state is State.DONE:
        raise Conflict("The submission has been judged, so it cannot be cancelled.")
    return status_of(db, visible)


def revoke_link(db: Session, actor: User, visible: VisibleSubmission) -> SubmissionStatus:
    """Gives the submission a new key, so that links with the old one no longer show its source."""
    submission = visibility.require(actor, visible, Access.OWNER)
    submission.view_key = submissions.new_key()
    if actor.id != submission.user_id:
        audit.record(db, actor, "revoke link", audit.subject_of(submission))
    db.commit()
    return status_of(db, visible)


def page_of(public_id: str, key: str | None) -> str:
    return f"/submissions/{public_id}" + (f"?key={key}" if key else "")


def _repeats(db: Session, visible: VisibleSubmission) -> list[Repeat]:
    measured = results.final_repeats(visible.submission)
    if not (measured and visibility.shows_repeats(db, visible)):
        return []
    shown = ((each, visibility.result_for(each.result, each.version, visible.access)) for each in measured)
    return [Repeat(verdict=each.verdict, time_us=each.time_us, message=result.message) for each, result in shown]
