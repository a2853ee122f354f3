"""Confirms a time before it is ranked: its file is judged again, and the median of those times is what counts.

A user's uploads of one file share one confirmation, so sending the file again cannot change its time.
"""

from sqlalchemy import ColumnElement, Select, func, select, true, update
from sqlalchemy.orm import Session, aliased

from kerneljudge.contract import Result
from kerneljudge.contract.phrases import Joined, Phrase, Plural
from kerneljudge.contract.service import FINAL_STATES, Confirmation, ConfirmationState, Review
from kerneljudge_app.store import contenders, disturbances, problems, ranking, repeats
from kerneljudge_app.store.contenders import IS_UNCONFIRMED, Condition
from kerneljudge_app.store.database import Unindexed
from kerneljudge_app.store.models import (
    Job,
    Priority,
    ProblemVersion,
    StoredConfirmation,
    StoredResult,
    Submission,
    User,
)

_SENT = aliased(Submission)
_MESSAGES = {
    ConfirmationState.CONFIRMING: Phrase(
        "The time is being confirmed. The file is timed again, free of charge, and the new time is the one that counts."
    ),
    ConfirmationState.NOT_NEEDED: Phrase(
        "The time does not beat this user's best, so it is not timed again, and the leaderboard stays as it is."
    ),
    ConfirmationState.SKIPPED: Phrase(
        "The judge could not time the file again, so its time is ranked as it was measured."
    ),
}


def after_result(session: Session, job: Job, stored: StoredResult, wanted: int) -> None:
    """Continues or starts a confirmation for the user whose result was just stored.

    A confirmation is complete when it has `wanted` measurements.
    """
    # Without this lock on the user, two workers could each leave the next step to the other, whose result they cannot
    # see yet.
    session.execute(select(User.id).filter_by(id=stored.user_id).with_for_update(key_share=True))
    rejudge_id = rejudge_of(job)
    among = _results_of(job.version, rejudge_id) & (StoredResult.user_id == stored.user_id)
    is_new_time = stored.time_us and not stored.ranked_us and not job.contest_id
    if job.confirmation:
        _continue(session, job, job.confirmation, wanted)
        if job.confirmation.state is ConfirmationState.CONFIRMING:
            return
    elif is_new_time and (earlier := _confirmation_of_same_file(session, stored, among)):
        _share(session, job.version, earlier, StoredResult.id == stored.id)
    if not (rejudge_id and _is_still_rejudged(session, rejudge_id, stored.user_id)):
        _confirm_contenders(session, job.version, among, rejudge_id)


def after_change(session: Session, version: ProblemVersion, user_id: int | None = None) -> None:
    """Starts confirming each time that a review, a rejudge or a change to a contest has made its user's best.

    With `user_id`, only that user's times are looked at.
    """
    problems.lock(session, version.owner.slug)
    is_theirs = StoredResult.user_id == user_id if user_id else true()
    _confirm_contenders(session, version, _results_of(version, None) & is_theirs, None)


def rejudge_of(job: Job) -> int | None:
    return job.confirmation.rejudge_id if job.confirmation else job.rejudge_id


def jobs_for(rejudge_id: int) -> ColumnElement[bool]:
    """Selects the jobs that confirm a rejudge's times."""
    return Job.confirmation_id.in_(select(StoredConfirmation.id).filter_by(rejudge_id=rejudge_id))


def describe(
    session: Session, job: Job, stored: StoredResult | None, result: Result | None, *, with_reason: bool
) -> Confirmation | None:
    """Says whether the time of `result` is ranked, and why. `result` is the job's stored or pending result.

    Returns None if the result is not one for a board, or was ranked by a judge that confirms no times. The reason for a
    failure can quote the submission, so it is included only if `with_reason` is set.
    """
    if result and result.is_disturbed:
        return disturbances.describe(is_final=stored is not None)
    if not (stored and stored.time_us and stored.counts) or stored.review in (Review.HELD, Review.REFUSED):
        return None
    if (confirmation := stored.confirmation) is None:
        if stored.ranked_us:
            return None
        is_waiting = contenders.would_improve(session, job.version.rules, stored)
        state = ConfirmationState.CONFIRMING if is_waiting else ConfirmationState.NOT_NEEDED
        return Confirmation(state=state, message=_MESSAGES[state])
    if confirmation.state is ConfirmationState.CONFIRMING and (cause := _disturbance_of(session, confirmation)):
        again = Phrase("The time is being confirmed. The last try was disturbed, and will be made again.")
        return Confirmation(state=ConfirmationState.DISTURBED, message=Joined([again, Phrase(cause)]))
    if confirmation.state in _MESSAGES:
        return Confirmation(state=confirmation.state, message=_MESSAGES[confirmation.state])
    measured = _measurements(session, confirmation)
    if confirmation.state is ConfirmationState.CONFIRMED and (pooled := repeats.pool(measured)):
        count = sum(each.time_us is not None for each in measured)
        message: str = Plural(
            "The confirmed time is {time_us:,.1f} µs, from a further judgement of this file. That is the time that "
            "counts.",
            "The confirmed time is {time_us:,.1f} µs, the median of {count} further judgements of this file. That is "
            "the time that counts.",
            count,
            time_us=pooled.time_us,
        )
        return Confirmation(
            state=confirmation.state, message=message, time_us=pooled.time_us, margin_us=pooled.margin_us
        )
    failure = measured[-1].result
    if with_reason:
        message = Phrase(
            "The time is not ranked. Judged again, this file got {verdict} and no time: {reason}",
            verdict=failure.verdict,
            reason=failure.message,
        )
    else:
        message = Phrase(
            "The time is not ranked. Judged again, this file got {verdict} and no time.", verdict=failure.verdict
        )
    return Confirmation(state=confirmation.state, message=message)


def _disturbance_of(session: Session, confirmation: StoredConfirmation) -> str | None:
    disturbed = select(Job).where(Job.confirmation_id == confirmation.id, Job.disturbances > 0)
    job = session.scalar(disturbed.order_by(Job.id.desc()).limit(1))
    result = disturbances.pending_result(job) if job else None
    return result.disturbance if result else None


def _results_of(version: ProblemVersion, rejudge_id: int | None) -> Condition:
    """Selects the results that compete with each other: those that count now, or else those of one rejudge.

    A rejudge's times are confirmed before it is applied, so that applying it never empties a board.
    """
    on_boards = StoredResult.version_id.in_(problems.with_same_rules(version.rules))
    if rejudge_id is None:
        return on_boards & StoredResult.counts
    its_job = select(Job.id).where(Job.id == StoredResult.job_id, Unindexed(Job.rejudge_id) == rejudge_id)
    return on_boards & its_job.correlate(StoredResult).exists()


def _is_still_rejudged(session: Session, rejudge_id: int, user_id: int) -> bool:
    """Returns whether the rejudge has unfinished jobs of this user.

    Until it has none, the user's best time is unknown.
    """
    unfinished = select(Job.id).where(Unindexed(Job.rejudge_id) == rejudge_id, Job.state.not_in(FINAL_STATES))
    return session.scalar(unfinished.join(Submission).where(Submission.user_id == user_id).limit(1)) is not None


def _confirm_contenders(session: Session, version: ProblemVersion, among: Condition, rejudge_id: int | None) -> None:
    for period in contenders.periods(session, version.problem_id):
        # A result that adopts an earlier confirmation of its file gets that time, after which another result may be the
        # user's fastest.
        while found := contenders.next_to_confirm(session, among & period):
            for result in found:
                _confirm(session, version, result, among, rejudge_id)


def _confirm(
    session: Session, version: ProblemVersion, result: StoredResult, among: Condition, rejudge_id: int | None
) -> None:
    confirmation = _confirmation_of_same_file(session, result, among)
    if confirmation is None:
        confirmation = StoredConfirmation(state=ConfirmationState.CONFIRMING, rejudge_id=rejudge_id)
        session.add(confirmation)
        session.flush()
        _measure(session, confirmation, result)
    # Earlier uploads of the file are left alone. Otherwise sending it again after a freeze or a deadline could change
    # the standings from before.
    sent_at = session.scalar(select(Submission.created_at).filter_by(id=result.submission_id))
    copies = _of_same_file(result, among).where(IS_UNCONFIRMED, Submission.created_at >= sent_at)
    _share(session, version, confirmation, StoredResult.id.in_(copies.correlate(None)))


def _of_same_file(result: StoredResult, among: Condition) -> Select[int]:
    """Selects the user's timed results of the same source and entry, on the same device and by the same clock."""
    return (
        select(StoredResult.id)
        .join(Submission, Submission.id == StoredResult.submission_id)
        .join(_SENT, _SENT.id == result.submission_id)
        .where(among, StoredResult.device_name == result.device_name, StoredResult.user_id == result.user_id)
        .where(StoredResult.time_us.is_not(None), StoredResult.clock_version == result.clock_version)
        .where(Submission.has_code_of(_SENT))
    )


def _confirmation_of_same_file(session: Session, result: StoredResult, among: Condition) -> StoredConfirmation | None:
    copies = _of_same_file(result, among).where(StoredResult.confirmation_id.is_not(None))
    used = copies.with_only_columns(StoredResult.confirmation_id)
    is_usable = StoredConfirmation.id.in_(used) & (StoredConfirmation.state != ConfirmationState.SKIPPED)
    return session.scalar(select(StoredConfirmation).where(is_usable).limit(1))


def _measure(session: Session, confirmation: StoredConfirmation, like: StoredResult) -> None:
    priority = Priority.REJUDGE if confirmation.rejudge_id else Priority.BATCH
    job = repeats.new_job(
        like.submission_id, like.version_id, like.device_name, confirmation_id=confirmation.id, priority=priority
    )
    session.add(job)


def _continue(session: Session, job: Job, confirmation: StoredConfirmation, wanted: int) -> None:
    """Queues a confirmation's next measurement, or concludes the confirmation.

    The measurements are taken one after another, so that one bad moment on the device cannot spoil them all.
    """
    measured = _measurements(session, confirmation)
    last = measured[-1]
    if last.time_us and len(measured) < wanted:
        _measure(session, confirmation, last)
        return
    if repeats.has_failed(last):
        confirmation.state = ConfirmationState.FAILED
    elif repeats.pool(measured):
        confirmation.state = ConfirmationState.CONFIRMED
    else:
        confirmation.state = ConfirmationState.SKIPPED
    _share(session, job.version, confirmation, StoredResult.confirmation_id == confirmation.id)


def _share(session: Session, version: ProblemVersion, confirmation: StoredConfirmation, which: Condition) -> None:
    """Links the results in `which` to the confirmation, and ranks them by it if it was confirmed or skipped."""
    values: dict[str, object] = {"confirmation_id": confirmation.id}
    if confirmation.state is ConfirmationState.SKIPPED:  # A fault of the judge must not cost anyone a place.
        values["ranked_us"] = StoredResult.time_us
        values["ranked_margin_us"] = StoredResult.margin_us
        values["ranked_baseline_us"] = StoredResult.time_us * StoredResult.speedup
    measured = _measurements(session, confirmation) if confirmation.state is ConfirmationState.CONFIRMED else []
    if pooled := repeats.pool(measured):
        values["ranked_us"] = pooled.time_us
        values["ranked_margin_us"] = pooled.margin_us
        values["ranked_baseline_us"] = pooled.baseline_us
    # Otherwise a time could escape review by being fast only in its confirmation.
    if any(each.review is Review.HELD for each in measured):
        values["review"] = func.coalesce(StoredResult.review, Review.HELD.value)
    session.execute(update(StoredResult).where(which).values(values).execution_options(synchronize_session="fetch"))
    if "ranked_us" in values:
        ranking.update_boards(session, version.rules, confirmation_id=confirmation.id)


def _measurements(session: Session, confirmation: StoredConfirmation) -> list[StoredResult]:
    its_results = select(StoredResult).join(Job).where(Job.confirmation_id == confirmation.id)
    return list(session.scalars(its_results.order_by(Job.id)))
