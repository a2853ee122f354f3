"""A job whose time was disturbed goes back into the queue, and is judged again after a delay that doubles each time.

No result is stored meanwhile, so boards never see the time, and contests, rejudges and batches wait for the job.
"""

from typing import Any

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from kerneljudge.contract import Result
from kerneljudge.contract.phrases import Phrase
from kerneljudge.contract.service import FINAL_STATES, Confirmation, ConfirmationState, State
from kerneljudge_app.store.database import Now
from kerneljudge_app.store.models import Job

FIRST_DELAY_S = 5
# The delays add up to 23 hours. Retries are limited because they are free, and a submission can cause its own
# disturbance.
MAX_RETRIES = 14

IS_DUE = Job.not_before_s.is_(None) | (Job.not_before_s <= Now())
IS_DELAYED = (Job.state == State.QUEUED) & (Job.not_before_s > Now())
HAS_PENDING_RESULT = (Job.disturbances > 0) & Job.state.not_in(FINAL_STATES)


def postponement(earlier: int, result: Result) -> dict[str, Any]:
    """Returns the changes to a job that has had `earlier` disturbed attempts before the one that gave `result`."""
    return {
        "disturbances": earlier + 1,
        "not_before_s": Now() + FIRST_DELAY_S * 2**earlier,
        "disturbed_body": result.model_dump(mode="json"),
    }


def pending_result(job: Job) -> Result | None:
    """Returns the last disturbed result of a job that is still to be judged again. Its verdict can be shown."""
    if job.disturbances and job.state not in FINAL_STATES and job.disturbed_body:
        return Result.model_validate(job.disturbed_body)
    return None


def describe(*, is_final: bool) -> Confirmation:
    """Tells a user what happens to a submission whose time was disturbed."""
    if is_final:
        message = Phrase(
            "The time was disturbed on every try for a day, so it is not ranked. An organizer can rejudge it."
        )
        return Confirmation(state=ConfirmationState.FAILED, message=message)
    message = Phrase(
        "The time was disturbed, so it is not ranked yet. The file will be timed again, free of charge, "
        "and a contest still counts it as of when it was sent."
    )
    return Confirmation(state=ConfirmationState.DISTURBED, message=message)


def count_delayed(session: Session) -> int:
    return session.scalar(select(func.count()).where(IS_DELAYED)) or 0


def retry_now(session: Session) -> int:
    """Ends every delay, and resets the count of tries. Returns how many jobs were delayed."""
    hastened = update(Job).where(IS_DELAYED).values(not_before_s=None, disturbances=1).returning(Job.id)
    return len(session.scalars(hastened).all())
