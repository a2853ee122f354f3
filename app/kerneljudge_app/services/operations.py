"""The service's health check and metrics, and the views of its workers, its queue and its audit log."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from prometheus_client import CollectorRegistry, Gauge, generate_latest
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import select
from sqlalchemy.orm import Session

from kerneljudge.contract.service import AuditEntry, Device, WorkerStatus
from kerneljudge_app.services import visibility
from kerneljudge_app.services.rights import require_organizer
from kerneljudge_app.settings import Settings
from kerneljudge_app.store import audit, devices, disturbances, queue, usage
from kerneljudge_app.store.database import Now, dialect_of, upsert
from kerneljudge_app.store.durations import Durations
from kerneljudge_app.store.models import Job, Priority, User, WriteProbe, now
from kerneljudge_app.store.refusals import Unavailable
from kerneljudge_app.store.tallies import Tallies

PROBE_INTERVAL_S = 2  # Anyone may call the health check, so it writes to the database only this often.
LEAST_FREE_MIB = 32  # A small write can succeed in a journal's old space, on a disk that has no room for an upload.


@dataclass(frozen=True)
class QueueView:
    jobs: Sequence[Job]
    waiting: dict[Priority, int]
    delayed: int  # How many of the waiting jobs are delayed because their time was disturbed.


@dataclass(eq=False)
class _Histograms(Collector):
    durations: Durations

    def collect(self) -> Iterator[HistogramMetricFamily]:
        for measure, meaning in (
            ("wait", "From a job's queueing to its start"),
            ("judging", "From there to its result"),
        ):
            family = HistogramMetricFamily(f"kerneljudge_{measure}_seconds", meaning, labels=["priority"])
            for priority in Priority:
                sum_s = self.durations.sums_ms[measure, priority] / 1000
                family.add_metric([priority.name.lower()], self.durations.buckets(measure, priority), sum_s)
            yield family


def check_health(db: Session, settings: Settings) -> None:
    """Checks that an upload could be stored now. Raises `Unavailable`, or the database's own error, if not."""
    is_sqlite = dialect_of(db) == "sqlite"
    if is_sqlite and shutil.disk_usage(Path(settings.database.database or "").parent).free < LEAST_FREE_MIB << 20:
        raise Unavailable("The database's disk has less than {least_free_mib} MiB free.", least_free_mib=LEAST_FREE_MIB)
    age_s = db.scalar(select(Now() - WriteProbe.written_s))
    if age_s is None or not 0 <= age_s < PROBE_INTERVAL_S:
        probe = upsert(dialect_of(db), WriteProbe).values(id=1, written_s=Now())
        db.execute(probe.on_conflict_do_update(index_elements=["id"], set_={"written_s": Now()}))
        db.commit()


def metrics(db: Session, viewer: User | None, settings: Settings, tallies: Tallies) -> bytes:
    """Returns the service's metrics in Prometheus's text format."""
    registry = CollectorRegistry()
    job_counts, result_counts, durations = tallies.count(db)
    registry.register(_Histograms(durations))
    jobs = Gauge("kerneljudge_jobs", "Number of jobs by state", ["state"], registry=registry)
    for state, count in job_counts.items():
        jobs.labels(state.value).set(count)
    verdicts = Gauge("kerneljudge_results", "Number of results by verdict", ["verdict"], registry=registry)
    for verdict, count in result_counts.items():
        verdicts.labels(verdict.value).set(count)
    depth = Gauge("kerneljudge_queue_depth", "Waiting jobs", ["priority"], registry=registry)
    for priority, count in queue.waiting(db).items():
        depth.labels(priority.name.lower()).set(count)
    oldest = queue.oldest_waiting(db)
    wait = Gauge("kerneljudge_oldest_wait_seconds", "Of a waiting job", registry=registry)
    wait.set((now() - oldest).total_seconds() if oldest else 0)
    if visibility.shows_device_seconds(db, viewer):
        spent = Gauge("kerneljudge_device_seconds_today", "Charged to users", registry=registry)
        spent.set(usage.spent_s(db, usage.ALL))
    states = [worker.state for worker in devices.workers(db, settings.lease_s)]
    by_state = Gauge("kerneljudge_workers", "Heard from in the last day", ["state"], registry=registry)
    for health in ("working", "unhealthy", "gone"):
        by_state.labels(health).set(states.count(health))
    return generate_latest(registry)


def workers(db: Session, viewer: User | None, settings: Settings) -> list[WorkerStatus]:
    """Lists the workers. Names, faults and reasons describe a worker's host, so only organizers get those."""
    found = devices.workers(db, settings.lease_s)
    if viewer and viewer.organizes:
        return found
    return [_without_host(each) for each in found]


def device_models(db: Session) -> list[Device]:
    return devices.models(db)


def _without_host(worker: WorkerStatus) -> WorkerStatus:
    languages = [each.model_copy(update={"reason": ""}) for each in worker.languages]
    return worker.model_copy(update={"name": "", "fault": None, "languages": languages})


def view_queue(db: Session, actor: User, limit: int) -> QueueView:
    require_organizer(actor)
    return QueueView(queue.unfinished(db, limit), queue.waiting(db), disturbances.count_delayed(db))


def retry_disturbed(db: Session, actor: User, wake: Callable[[], None]) -> int:
    """Ends the delay of every job that waits after a disturbed time. Returns how many jobs there were."""
    require_organizer(actor)
    if count := disturbances.retry_now(db):
        audit.commit(db, actor, "retry disturbed times", f"{count:,} job(s)")
        wake()
    return count


def audit_log(db: Session, actor: User, limit: int, offset: int) -> list[AuditEntry]:
    require_organizer(actor)
    return audit.entries(db, limit, offset)
