"""Counts all jobs and results for the metrics, without reading the whole history again for each scrape."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from kerneljudge.contract import Verdict
from kerneljudge.contract.service import State
from kerneljudge_app.store import durations, seals
from kerneljudge_app.store.durations import Durations
from kerneljudge_app.store.models import Job, ProblemVersion, StoredResult, Submission, now

# Workers commit out of order. Once a result is this old, no result with a lower id is still to come.
_SETTLED_AFTER = timedelta(minutes=2)


@dataclass(frozen=True)
class _Settled:
    freezes: dict[int, datetime] = field(default_factory=dict)
    last_id: int = 0
    # The key None counts the results that a freeze seals.
    counts: Counter[Verdict | None] = field(default_factory=Counter)
    durations: Durations = field(default_factory=Durations)


class Tallies:
    """Keeps the counts of old results between scrapes.

    They are counted afresh only when the freezes change. Until then, results that were pruned still count.
    """

    def __init__(self) -> None:
        self._settled = _Settled()

    def count(self, session: Session) -> tuple[dict[State, int], dict[Verdict, int], Durations]:
        """Returns the jobs by state, and the results by verdict and by duration, without those that a freeze seals."""
        freezes = seals.freezes(session)
        settled = self._settled if self._settled.freezes == freezes else _Settled(freezes)
        old = select(StoredResult.id).where(StoredResult.created_at < now() - _SETTLED_AFTER)
        if last_id := session.scalar(
            old.where(StoredResult.id > settled.last_id).order_by(StoredResult.id.desc()).limit(1)
        ):
            added = StoredResult.id.between(settled.last_id + 1, last_id)
            counts = settled.counts + _count_results(session, freezes, added)
            times = settled.durations + _count_durations(session, freezes, added)
            settled = self._settled = _Settled(freezes, last_id, counts, times)
        # With both ends of the range given, SQLite reads it by the id.
        latest_id = session.scalar(select(func.max(StoredResult.id))) or 0
        recent = StoredResult.id.between(settled.last_id + 1, latest_id)
        results = settled.counts + _count_results(session, freezes, recent)
        times = settled.durations + _count_durations(session, freezes, recent)
        return _count_jobs(session, results.total()), {verdict: results[verdict] for verdict in Verdict}, times


def _count_durations(session: Session, freezes: dict[int, datetime], which: ColumnElement[bool]) -> Durations:
    """Counts the durations of unsealed results only, since how long a judgement took hints at its verdict."""
    if freezes:
        its_own = (Submission.id == StoredResult.submission_id) & (ProblemVersion.id == StoredResult.version_id)
        sealed = select(Submission.id).join(ProblemVersion, its_own).where(seals.sealed_by(freezes))
        which &= ~sealed.correlate(StoredResult).exists()
    return durations.count(session, which)


def _count_results(
    session: Session, freezes: dict[int, datetime], which: ColumnElement[bool]
) -> Counter[Verdict | None]:
    rows = select(StoredResult.verdict, func.count(), func.count().filter(seals.sealed_by(freezes)))
    if freezes:
        rows = rows.join_from(StoredResult, Submission)
        rows = rows.join(ProblemVersion, ProblemVersion.id == StoredResult.version_id)
    counts = Counter[Verdict | None]()
    for verdict, total, sealed in session.execute(rows.where(which).group_by(StoredResult.verdict)):
        counts[verdict] += total - sealed
        counts[None] += sealed
    return counts


def _count_jobs(session: Session, results: int) -> dict[State, int]:
    """Counts the jobs by state. The number that are done is derived: each stored one result, or checked a problem."""
    others = [state for state in State if state is not State.DONE]
    counts = session.execute(select(Job.state, func.count()).where(Job.state.in_(others)).group_by(Job.state))
    checks = session.scalar(select(func.count().filter(Job.state == State.DONE)).where(Job.submission_id.is_(None)))
    return dict.fromkeys(State, 0) | dict(counts.all()) | {State.DONE: results + (checks or 0)}
