"""Sets a batch's references against the memory of the device that will judge them, here or on a service."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import click

from kerneljudge.batches.sources import Work
from kerneljudge.cli.extras import needs_extra
from kerneljudge.client import Client
from kerneljudge.contract import DeviceKind
from kerneljudge.contract.batch import Item
from kerneljudge.contract.service import Device


@dataclass(frozen=True)
class Sizing:
    """`client` is None for a local batch. Sizes are always worked out on this machine, which needs PyTorch."""

    client: Client | None
    device: str | None
    note: Callable[[str], None]

    def resizer(self, work: Work, gpu_gib: float | None) -> Callable[[Item], Item]:
        with needs_extra("worker"):
            from kerneljudge.batches import fitting
        given = gpu_gib and Device(kind=DeviceKind.CUDA, name="", memory_bytes=int(gpu_gib * (1 << 30)))
        if not (target := given or self._target()):
            raise click.UsageError("No worker has told the service how much memory it has. Give that with --gpu-gib.")
        return fitting.resizer(work, target, self.note)

    def require_fit(self, items: Sequence[Item], places: Mapping[str, str]) -> None:
        """Raises `BatchError`. A machine that cannot work sizes out may still send a batch to a service."""
        if not any(item.reference for item in items) or not (target := self._target()):
            return
        try:
            with needs_extra("worker"):
                from kerneljudge.batches import fitting
                from kerneljudge.pipeline import DeviceUnavailable
        except click.UsageError:
            self.note("The references' sizes were not checked, since that needs Linux and the `worker` extra.")
            return
        try:
            fitting.require_fit(items, places, target, self.note)
        except DeviceUnavailable as error:
            self.note(f"The references' sizes were not checked. {error}")

    def _target(self) -> Device | None:
        """Returns the smallest device that the batch may be given to, or None if its memory is not known."""
        if self.client is None:
            from kerneljudge.pipeline import describe_device

            here = describe_device(self.device)
            return Device(kind=here.device, name=here.device_name, memory_bytes=here.memory_bytes)
        devices = self.client.devices()
        has_gpu = any(each.kind is DeviceKind.CUDA for each in devices)
        wanted = self.device or (DeviceKind.CUDA if has_gpu else DeviceKind.CPU)
        able = (each for each in devices if each.memory_bytes and wanted in (each.kind, each.name))
        return min(able, key=lambda each: each.memory_bytes or 0, default=None)
