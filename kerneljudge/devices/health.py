"""A sandboxed process that asks the device for one answer that is known."""

import signal

import torch

from kerneljudge.protocol import Health, Probe
from kerneljudge.sandbox import Channel

_PATIENCE_S, _COUNT = 30, 1 << 22


def main(supervisor: Channel) -> None:
    device = supervisor.receive(Probe).device
    signal.alarm(_PATIENCE_S)
    try:
        is_right = torch.arange(_COUNT, device=device.value).sum().item() == _COUNT * (_COUNT - 1) // 2
        supervisor.send(Health(fault=None if is_right else "The device got a sum wrong."))
    except RuntimeError as error:
        supervisor.send(Health(fault=f"The device failed: {str(error).strip().splitlines()[0][:300]}"))
