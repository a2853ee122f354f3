"""The workers, and which devices they have."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.orm import Session

from kerneljudge.contract import DeviceKind, Environment
from kerneljudge.contract.service import Device, LanguageStatus, State, WorkerStatus
from kerneljudge_app.store.database import Now
from kerneljudge_app.store.models import Job, WorkerDevice
from kerneljudge_app.store.refusals import Invalid

# A device still counts for this long after its worker was last heard from, so that jobs wait out a restart.
_REMEMBERED_S = 24 * 3600


@dataclass(frozen=True)
class Avoided:
    """The languages whose jobs a worker leaves to other workers."""

    known: tuple[str, ...] = ()  # Every language that the worker has a self-test for.
    # The avoided pairs of a device, as a kind or a model, and a language.
    by_device: frozenset[tuple[str, str]] = frozenset()

    def on(self, device: str) -> list[str]:
        return sorted(language for name, language in self.by_device if name == device)


def announce(
    session: Session,
    worker: str,
    devices: Iterable[Environment],
    fault: str | None = None,
    languages: Sequence[LanguageStatus] = (),
) -> None:
    session.execute(delete(WorkerDevice).where((WorkerDevice.worker == worker) | ~_is_remembered()))
    session.add_all(
        WorkerDevice(
            worker=worker,
            kind=each.device,
            name=each.device_name,
            memory_bytes=each.memory_bytes,
            fault=fault,
            seen_s=Now(),
            languages=[one.model_dump(mode="json") for one in languages if one.device is each.device],
        )
        for each in devices
    )


def avoided(
    session: Session, devices: Iterable[Environment], languages: Sequence[LanguageStatus], lease_s: float
) -> Avoided:
    """Returns the languages that a worker should leave to others: those that are unproved, failed or absent there.

    An absent language is not avoided if no live worker has it. The worker then takes the job, so that it ends as
    `unsupported` and does not wait for ever.
    """
    live = select(WorkerDevice).where(WorkerDevice.seen_s > Now() - lease_s)
    hoped_for = {
        (name, language.name)
        for other in session.scalars(live)
        for language in _languages_of(other)
        for name in (other.kind.value, other.name)
        if language.state in ("ok", "proving")
    }
    pairs = frozenset(
        (name, each.name)
        for device in devices
        for name in (device.device.value, device.device_name)
        for each in languages
        if each.device is device.device
        and (each.state in ("proving", "failed") or (each.state == "absent" and (name, each.name) in hoped_for))
    )
    return Avoided(tuple(sorted({each.name for each in languages})), pairs)


def _languages_of(device: WorkerDevice) -> list[LanguageStatus]:
    return [LanguageStatus.model_validate(each) for each in device.languages or ()]


def leave(session: Session, worker: str, lease_s: float) -> None:
    """Marks a worker as gone at once. Its devices stay known, so that jobs for them can wait out a restart."""
    session.execute(update(WorkerDevice).filter_by(worker=worker).values(seen_s=Now() - lease_s - 1))


def workers(session: Session, lease_s: float) -> list[WorkerStatus]:
    """Returns the workers heard from in the last day.

    One that has been silent for a lease's length is shown as gone.
    """
    busy = select(Job.worker, func.count()).where(Job.state == State.RUNNING).group_by(Job.worker)
    running, found = dict(session.execute(busy).all()), dict[str, WorkerStatus]()
    heard = select(WorkerDevice, Now() - WorkerDevice.seen_s).where(_is_remembered()).order_by(WorkerDevice.worker)
    for device, silent_s in session.execute(heard):
        earlier = found.get(device.worker)
        found[device.worker] = WorkerStatus(
            name=device.worker,
            devices=[*(earlier.devices if earlier else ()), device.name],
            languages=[*(earlier.languages if earlier else ()), *_languages_of(device)],
            state="gone" if silent_s > lease_s else "unhealthy" if device.fault else "working",
            running=running.get(device.worker, 0),
            silent_s=round(max(silent_s, 0), 1),
            fault=device.fault,
        )
    return sorted(found.values(), key=lambda worker: worker.state == "gone")


def models(session: Session) -> list[Device]:
    """Returns each model of device that a worker has had in the last day, in order of name."""
    model = (WorkerDevice.kind, WorkerDevice.name)
    found = select(*model, func.min(WorkerDevice.memory_bytes)).where(_is_remembered()).group_by(*model)
    devices = [Device(kind=kind, name=name, memory_bytes=memory) for kind, name, memory in session.execute(found)]
    return sorted(devices, key=lambda device: device.name)


def known_devices(session: Session) -> list[str]:
    """Returns the devices that a submission may ask for: first the kinds, then the models."""
    found = models(session)
    return [*sorted({each.kind.value for each in found}), *(each.name for each in found)]


def check_device(session: Session, device: str | None) -> str | None:
    # Before any worker has started, a job for either kind of device is accepted, and waits.
    if device and device not in (known := known_devices(session) or list(DeviceKind)):
        raise Invalid(
            "No worker has the device {device!r}. Leave it out, or choose one of: {known}.",
            device=device[:100],
            known=", ".join(known),
        )
    return device or None


def has_gpu() -> ColumnElement[bool]:
    return select(WorkerDevice.id).where(WorkerDevice.kind == DeviceKind.CUDA, _is_remembered()).exists()


def _is_remembered() -> ColumnElement[bool]:
    return WorkerDevice.seen_s > Now() - _REMEMBERED_S
