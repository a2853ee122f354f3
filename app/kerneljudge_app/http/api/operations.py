from datetime import UTC, datetime

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest
from sqlalchemy import func, select

from kerneljudge.contract import Verdict
from kerneljudge.contract.service import AuditEntry, State, WorkerStatus
from kerneljudge_app.http.dependencies import Db, Organizer, Viewer
from kerneljudge_app.http.lookup import Limit, Offset
from kerneljudge_app.services import visibility
from kerneljudge_app.store import audit, devices, queue, results, usage
from kerneljudge_app.store.models import Job

router = APIRouter(tags=["operations"])


@router.get("/healthz")
def get_health(db: Db) -> dict[str, str]:
    """200 while the database answers, else 503."""
    db.execute(select(Job.id).limit(1))
    return {"status": "ok"}


@router.get("/metrics", response_class=Response)
def get_metrics(request: Request, db: Db, viewer: Viewer) -> Response:
    """For Prometheus. Read from the database, so that every API process gives the same figures."""
    registry = CollectorRegistry()
    jobs = Gauge("kerneljudge_jobs", "Number of jobs by state", ["state"], registry=registry)
    for state, count in (dict.fromkeys(State, 0) | queue.tally(db)).items():
        jobs.labels(state.value).set(count)
    verdicts = Gauge("kerneljudge_results", "Number of results by verdict", ["verdict"], registry=registry)
    for verdict, count in (dict.fromkeys(Verdict, 0) | results.tally(db)).items():
        verdicts.labels(verdict.value).set(count)
    depth = Gauge("kerneljudge_queue_depth", "Waiting jobs", ["priority"], registry=registry)
    for priority, count in queue.waiting(db).items():
        depth.labels(priority.name.lower()).set(count)
    oldest = db.scalar(select(func.min(Job.created_at)).where(Job.state == State.QUEUED))
    Gauge("kerneljudge_oldest_wait_seconds", "Of a waiting job", registry=registry).set(
        (datetime.now(UTC) - oldest).total_seconds() if oldest else 0
    )
    if visibility.shows_device_seconds(db, viewer):
        spent = Gauge("kerneljudge_device_seconds_today", "Charged to users", registry=registry)
        spent.set(usage.spent_s(db, usage.ALL))
    states = [worker.state for worker in devices.workers(db, request.app.state.settings.lease_s)]
    workers = Gauge("kerneljudge_workers", "Heard from in the last day", ["state"], registry=registry)
    for health in ("working", "unhealthy", "gone"):
        workers.labels(health).set(states.count(health))
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


@router.get("/api/v1/workers")
def list_workers(request: Request, db: Db, _: Organizer) -> list[WorkerStatus]:
    return devices.workers(db, request.app.state.settings.lease_s)


@router.get("/api/v1/audit")
def list_audit(db: Db, _: Organizer, limit: Limit = 100, offset: Offset = 0) -> list[AuditEntry]:
    """What organizers and operators have done, newest first."""
    return audit.entries(db, limit, offset)
