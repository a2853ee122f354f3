"""Organizers' decisions on submissions: reviewing a time that was held, and taking a submission off the boards."""

from collections.abc import Sequence

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from kerneljudge.contract import Mode, Verdict
from kerneljudge.contract.service import Review
from kerneljudge_app.store import audit, confirmations, problems, ranking, rejudge_previews, repeats
from kerneljudge_app.store.models import Job, ProblemVersion, StoredResult, Submission, Unranking
from kerneljudge_app.store.refusals import Conflict


def held(session: Session, limit: int) -> Sequence[Submission]:
    """Returns the submissions whose times are held for review, oldest first."""
    waiting = (
        select(StoredResult.submission_id)
        .join(Job)
        .where(StoredResult.review == Review.HELD, Job.is_current, StoredResult.counts, ~ranking.IS_UNRANKED)
    )
    return session.scalars(
        select(Submission).where(Submission.id.in_(waiting)).order_by(Submission.id).limit(limit)
    ).all()


def decide(session: Session, submission: Submission, review: Review, seen: Review | None = None) -> bool:
    """Records a review, and returns whether that changed anything. `seen` is the review that the organizer was shown.

    The decision is about the file, so it also covers the submission's results by other rules, and in an open rejudge.
    """
    _lock(session, submission)
    standing = (stored := submission.job.stored_result) and stored.review
    if standing is None:
        raise Conflict("This submission's time was never held, so there is nothing to review.")
    if standing is review:
        return False
    if seen not in (None, standing):
        raise Conflict("The time has been {standing} since this page was opened.", standing=standing)
    own = [job.id for job in submission.jobs if job.contest_id is None and job.confirmation_id is None]
    affected = StoredResult.time_us if review is Review.REFUSED else StoredResult.review
    session.execute(
        update(StoredResult).where(StoredResult.job_id.in_(own), affected.is_not(None)).values(review=review)
    )
    _follow_decision(session, submission)
    return True


def unrank(session: Session, submission: Submission, reason: str) -> bool:
    """Takes a submission off the boards and out of contests. Returns False if it already was."""
    _lock(session, submission)
    if submission.mode is not Mode.RANKED or submission.job.version.is_inline:
        raise Conflict("This submission was not sent to be ranked, so it is on no board.")
    if earlier := submission.unranking:
        if earlier.reason != reason:
            raise Conflict("It has already been unranked, for this reason: {reason}", reason=earlier.reason)
        return False
    submission.unranking = Unranking(reason=reason)
    _follow_decision(session, submission)
    return True


def unrank_all(session: Session, submissions: Sequence[Submission], reason: str) -> None:
    """Unranks many submissions. All are marked before any board is updated, so that none takes another's place."""
    for slug in sorted({each.job.version.owner.slug for each in submissions}):
        problems.lock(session, slug)
    for each in submissions:
        each.unranking = each.unranking or Unranking(reason=reason)
    for each in submissions:
        _follow_decision(session, each)


def unrank_for_failed_repeat(session: Session, repeat: Job, verdict: Verdict) -> None:
    """Unranks a solution that has failed one of a contest's final repeats, with its author's uploads of the same file.

    Only the first failed repeat does this, so that a later one cannot undo an organizer's decision to restore it.
    """
    failed = repeat.submission
    assert failed is not None
    _lock(session, failed)
    others = (job.stored_result for job in failed.jobs if job.contest_id == repeat.contest_id and job is not repeat)
    if any(each and each.version.digest == repeat.version.digest and repeats.has_failed(each) for each in others):
        return
    outcome = "no time" if verdict is Verdict.ACCEPTED else f"the verdict {verdict}"
    reason = f"Judged again for a contest's final results, this file got {outcome}."
    copies = (
        select(Submission)
        .join(Job, (Job.submission_id == Submission.id) & Job.is_current)
        .join(ProblemVersion)
        .where(Submission.user_id == failed.user_id, ProblemVersion.problem_id == repeat.version.problem_id)
        .where(Submission.mode == Mode.RANKED, Submission.has_code_of(failed))
    )
    ranked = [copy for copy in session.scalars(copies).all() if copy.unranking is None]
    for copy in ranked:
        copy.unranking = Unranking(reason=reason)
        audit.record(session, None, "unrank", f"{audit.subject_of(copy)}: {reason}")
    # The boards are updated after all copies are marked, so that none takes another's place.
    for each in {failed, *ranked}:
        _update_boards(session, each)


def restore(session: Session, submission: Submission) -> bool:
    """Puts an unranked submission back on the boards. Returns False if it was not unranked."""
    _lock(session, submission)
    if submission.unranking is None:
        return False
    submission.unranking = None
    _follow_decision(session, submission)
    return True


def _lock(session: Session, submission: Submission) -> None:
    # Workers also lock the problem before its results, so this order cannot deadlock with them.
    problems.lock(session, submission.job.version.owner.slug)
    session.expire_all()


def _follow_decision(session: Session, submission: Submission) -> None:
    _update_boards(session, submission)
    rejudge_previews.after_change(session, submission.job.version.problem_id, submission.user_id)


def _update_boards(session: Session, submission: Submission) -> None:
    """Updates every board that the submission was judged for, including those of old rules, which can come back."""
    session.flush()
    for version in {job.version.digest: job.version for job in submission.jobs}.values():
        ranking.rebuild_for(session, version, submission)
        confirmations.after_change(session, version, submission.user_id)
