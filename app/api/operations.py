from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest
from sqlalchemy import func, select

from app.lookup import Db
from app.store.models import Job, StoredResult
from kerneljudge.contract import Verdict
from kerneljudge.contract.service import State

router = APIRouter(tags=["operations"])


@router.get("/healthz")
def get_health(db: Db) -> dict[str, str]:
    """200 while the database answers, else 503."""
    db.execute(select(Job.id).limit(1))
    return {"status": "ok"}


@router.get("/metrics", response_class=Response)
def get_metrics(db: Db) -> Response:
    """For Prometheus. Read from the database, so that every API process gives the same figures."""
    registry = CollectorRegistry()
    for name, column, values in (("jobs", Job.state, State), ("results", StoredResult.verdict, Verdict)):
        gauge = Gauge(f"kerneljudge_{name}", f"Number of {name} by {column.key}", [column.key], registry=registry)
        counts = dict(db.execute(select(column, func.count()).group_by(column)).all())
        for value in values:
            gauge.labels(value.value).set(counts.get(value, 0))
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)
