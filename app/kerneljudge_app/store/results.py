"""Stores a job's result and passes it on to the boards, and reads a submission's results back."""

from sqlalchemy.orm import Session

from kerneljudge.contract import Mode, Result, Verdict
from kerneljudge.contract.service import RejudgeState, Review
from kerneljudge.contract.source_language import language_of
from kerneljudge_app.store import confirmations, problems, ranking, repeats, reviews, team_bests
from kerneljudge_app.store.models import Job, StoredResult, Submission


def store(session: Session, job: Job, result: Result, wanted_confirmations: int) -> None:
    """Stores a result, and starts its way to the boards. If no confirmations are wanted, its time is ranked at once."""
    assert job.submission is not None
    environment = result.environment
    # A disturbed time is kept only in the body, where no board reads it.
    time_us = None if result.is_disturbed else result.time_us
    session.add(
        stored := StoredResult(
            job_id=job.id,
            submission_id=job.submission_id,
            version_id=job.version_id,
            user_id=job.submission.user_id,
            batch_id=job.batch_id,
            verdict=result.verdict,
            device_kind=environment and environment.device,
            device_name=environment and environment.device_name,
            time_us=time_us,
            margin_us=result.margin_us or 0,
            speedup=result.speedup if time_us else None,
            clock_version=result.clock_version,
            review=_review(job.submission, result) if job.rejudge_id else Review.HELD if result.held else None,
            counts=job.is_current and not job.version.is_inline,
            body=result.model_dump(mode="json"),
        )
    )
    if job.version.is_inline or job.submission.mode is not Mode.RANKED:
        return
    if time_us:
        _describe_for_boards(session, stored, job.submission, result)
    if time_us and not wanted_confirmations:
        stored.ranked_us = time_us
        stored.ranked_margin_us = stored.margin_us
        stored.ranked_baseline_us = result.baseline_us
    # A rejudge's results do not take the problem's lock. They change no board before it is applied, and discarding a
    # rejudge locks the problem and then its jobs, which could deadlock with this.
    if job.contest_id and repeats.has_failed(stored):
        reviews.unrank_for_failed_repeat(session, job, stored.verdict)
    elif not confirmations.rejudge_of(job):
        # Without this lock, a reveal at this moment could leave the result off its board.
        problems.hold(session, job.version.problem_id)
    session.flush()
    if job.is_current:
        team_bests.count_sealed(session, job)
        if not time_us:
            return
    confirmations.after_result(session, job, stored, wanted_confirmations)
    if stored.ranked_us and stored.counts:
        ranking.update_boards(session, job.version.rules, result_id=stored.id)


def final_repeats(submission: Submission) -> list[StoredResult]:
    return [job.stored_result for job in submission.jobs if job.contest_id and job.stored_result]


def history(submission: Submission) -> list[StoredResult]:
    return [
        stored
        for job in submission.jobs
        if (stored := job.stored_result)
        and job.contest_id is None
        and job.confirmation_id is None
        and (not job.rejudge or (job.rejudge.outcome is RejudgeState.APPLIED and stored.verdict != Verdict.JUDGE_ERROR))
    ]


def _describe_for_boards(session: Session, stored: StoredResult, submission: Submission, result: Result) -> None:
    with session.no_autoflush:  # Loading the source must not flush the row before it is complete.
        stored.language = language_of(submission.format, submission.code.files.values())
    if metrics := result.metrics:
        stored.roofline_share = metrics.rates.roofline_share if metrics.rates else None
        stored.compiled_us = metrics.compiled_us


def _review(submission: Submission, result: Result) -> Review | None:
    """Returns the review state of a rejudge's result. An organizer's decision is about the file, so it carries over."""
    earlier = (stored := submission.job.stored_result) and stored.review
    if earlier is Review.REFUSED:
        return earlier
    return (earlier or Review.HELD) if result.held else None
