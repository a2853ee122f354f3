import hmac
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST

from kerneljudge.contract.service import AuditEntry, Device, WorkerStatus
from kerneljudge_app.http.dependencies import Credentials, Db, Organizer, find_viewer, require_caller, require_organizer
from kerneljudge_app.http.lookup import Limit, Offset
from kerneljudge_app.services import operations
from kerneljudge_app.store.models import User

router = APIRouter(tags=["operations"])


@router.get("/healthz")
def get_health(request: Request, db: Db) -> dict[str, str]:
    """Checks that the database takes writes. If it does not, the answer is 503."""
    operations.check_health(db, request.app.state.settings)
    return {"status": "ok"}


async def _scraper(request: Request, db: Db, credentials: Credentials) -> User | None:
    """An organizer, or None for whoever has the token that reads the metrics and nothing else."""
    token = request.app.state.settings.metrics_token
    if (
        token
        and credentials
        and hmac.compare_digest(token.get_secret_value().encode(), credentials.credentials.encode())
    ):
        return None
    return require_organizer(require_caller(await find_viewer(request, db, credentials)))


@router.get("/metrics", response_class=Response)
def get_metrics(request: Request, db: Db, viewer: Annotated[User | None, Depends(_scraper)]) -> Response:
    """For organizers, and whoever has `KERNELJUDGE_METRICS_TOKEN`. Returns the metrics in Prometheus's format.

    They are read from the database, so every API process gives the same figures.
    """
    state = request.app.state
    return Response(operations.metrics(db, viewer, state.settings, state.tallies), media_type=CONTENT_TYPE_LATEST)


@router.get("/api/v1/workers")
def list_workers(request: Request, db: Db, organizer: Organizer) -> list[WorkerStatus]:
    """For organizers. Lists the workers, with their devices, states and languages."""
    return operations.workers(db, organizer, request.app.state.settings)


@router.get("/api/v1/devices")
def list_devices(db: Db) -> list[Device]:
    """Lists the devices that a submission may ask for, with their memory."""
    return operations.device_models(db)


@router.get("/api/v1/audit")
def list_audit(db: Db, organizer: Organizer, limit: Limit = 100, offset: Offset = 0) -> list[AuditEntry]:
    """For organizers. Lists what organizers and operators have done, newest first."""
    return operations.audit_log(db, organizer, limit, offset)
