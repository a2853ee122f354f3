"""Histograms of how long jobs waited in the queue, and how long they took to judge."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from sqlalchemy import ColumnElement, case, func, literal_column, select
from sqlalchemy.orm import Session

from kerneljudge_app.store.database import UnixTime
from kerneljudge_app.store.models import Job, Priority, StoredResult

BOUNDS_S = (0.25, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 900, 3600, 21600)
_MEASURES: dict[str, ColumnElement[Any]] = {
    "wait": Job.started_s - UnixTime(Job.created_at),  # The wait ends when the job's last attempt starts.
    "judging": UnixTime(StoredResult.created_at) - Job.started_s,
}


@dataclass(frozen=True)
class Durations:
    # The keys are a measure, a priority and a bucket.
    counts: Counter[tuple[str, Priority, int]] = field(default_factory=Counter)
    sums_ms: Counter[tuple[str, Priority]] = field(default_factory=Counter)

    def __add__(self, other: "Durations") -> "Durations":
        return Durations(self.counts + other.counts, self.sums_ms + other.sums_ms)

    def buckets(self, measure: str, priority: Priority) -> list[tuple[str, float]]:
        """Returns cumulative buckets, as Prometheus takes them: each bound, with the number of jobs at or under it."""
        totals = accumulate(self.counts[measure, priority, at] for at in range(len(BOUNDS_S) + 1))
        return list(zip([*(str(float(bound)) for bound in BOUNDS_S), "+Inf"], totals, strict=True))


def count(session: Session, which: ColumnElement[bool]) -> Durations:
    """Returns the histograms of the jobs whose results `which` selects."""
    found = Durations()
    for measure, seconds in _MEASURES.items():
        bucket = case(*((seconds <= bound, at) for at, bound in enumerate(BOUNDS_S)), else_=len(BOUNDS_S))
        rows = (
            select(Job.priority, bucket.label("bucket"), func.count(), func.sum(seconds))
            .join_from(StoredResult, Job)
            .where(which, Job.started_s.is_not(None))
            .group_by(Job.priority, literal_column("bucket"))
        )
        for priority, at, number, sum_s in session.execute(rows):
            found.counts[measure, Priority(priority), at] += number
            # Hosts' clocks may differ, which can make a sum negative.
            found.sums_ms[measure, Priority(priority)] += max(round(1000 * sum_s), 0)
    return found
