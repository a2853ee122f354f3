"""Measures a submission again and pools the times, for confirmations and for a contest's final results."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from kerneljudge.contract import Verdict
from kerneljudge.contract.result import MOST_MARGIN
from kerneljudge_app.store.models import Job, Priority, StoredResult


@dataclass(frozen=True)
class PooledTime:
    time_us: float
    margin_us: float
    baseline_us: float


def new_job(
    submission_id: int,
    version_id: int,
    device: str | None,
    *,
    contest_id: int | None = None,
    confirmation_id: int | None = None,
    priority: Priority = Priority.BATCH,
) -> Job:
    """Returns a job that is charged to no user, and whose result does not replace the submission's own."""
    return Job(
        submission_id=submission_id,
        version_id=version_id,
        device=device,
        contest_id=contest_id,
        confirmation_id=confirmation_id,
        priority=priority,
        is_current=False,
    )


def has_failed(result: StoredResult) -> bool:
    """Returns whether a repeat got no time through its own fault. A judge error says nothing about the submission."""
    return result.time_us is None and result.verdict is not Verdict.JUDGE_ERROR


def pool(results: Sequence[StoredResult]) -> PooledTime | None:
    """Returns the medians of the repeats that have a time, or None if none has.

    The submission's first time is not among them: it was chosen for being the least, so it is likely to be a lucky one.
    The margin is the median repeat's own, widened if need be until the interval holds the time of every repeat.
    """
    times = sorted((each.time_us, each.margin_us) for each in results if each.time_us)
    if not times:
        return None
    time_us, margin_us = times[len(times) // 2]
    spread_us = max(time_us - times[0][0], times[-1][0] - time_us)
    margin_us = max(margin_us, min(spread_us, MOST_MARGIN * time_us))
    baseline_us = statistics.median(each.time_us * each.speedup for each in results if each.time_us and each.speedup)
    return PooledTime(time_us, margin_us, baseline_us)
