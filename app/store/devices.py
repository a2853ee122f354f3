"""Which devices the workers have."""

from collections.abc import Iterable

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from app.store.database import Now
from app.store.models import WorkerDevice
from kerneljudge.contract import DeviceKind, Environment

# A device still counts for this long after its worker was last heard from, so that jobs wait out a restart.
_REMEMBERED_S = 24 * 3600


def announce(session: Session, worker: str, devices: Iterable[Environment]) -> None:
    session.execute(delete(WorkerDevice).where((WorkerDevice.worker == worker) | ~_is_remembered()))
    session.add_all(
        WorkerDevice(worker=worker, kind=each.device, name=each.device_name, seen_s=Now()) for each in devices
    )


def known_devices(session: Session) -> list[str]:
    """What a submission may ask for: kinds, then models."""
    rows = session.execute(select(WorkerDevice.kind, WorkerDevice.name).where(_is_remembered()).distinct()).all()
    return [*sorted({kind.value for kind, _ in rows}), *sorted({name for _, name in rows})]


def has_gpu() -> ColumnElement[bool]:
    return select(WorkerDevice.id).where(WorkerDevice.kind == DeviceKind.CUDA, _is_remembered()).exists()


def _is_remembered() -> ColumnElement[bool]:
    return WorkerDevice.seen_s > Now() - _REMEMBERED_S
