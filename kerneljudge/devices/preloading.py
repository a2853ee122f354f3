"""What a referee or a player can do before it has a problem: make its context, and load the usual kernels."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from pydantic import BaseModel
from torch.nn import functional

from kerneljudge.devices.interface import Side
from kerneljudge.protocol import Preload, Preloaded
from kerneljudge.sandbox import Channel


def first_order(supervisor: Channel, side: type[Side], steps: Iterator[torch.Tensor], *kinds: type[BaseModel]) -> Any:
    """Takes one short step for each `Preload`, until an order of one of `kinds` comes. The device is then open."""
    while True:
        order = supervisor.receive(Preload, *kinds)
        side.open_device()
        if not isinstance(order, Preload):
            return order
        if (made := next(steps, None)) is not None:
            made.cpu()  # waits for the device
        supervisor.send(Preloaded(is_all=made is None))


def usual_steps(device: str, dtypes: Sequence[torch.dtype]) -> Iterator[torch.Tensor]:
    """The likeliest first."""
    drawn = torch.randn(8, 16, 32, 32, device=device).uniform_()
    samples = [drawn.to(dtype).clone() for dtype in dtypes]
    yield drawn
    for x in samples:
        yield functional.linear(x, x[0, 0], x[0, 0, 0]) @ x
    for x in samples:
        yield functional.conv2d(x, x[..., :3, :3].contiguous(), x[:, 0, 0, 0].contiguous())
    x = samples[0]
    yield (x * x / 2).relu()
    yield x.sum(1).mean(1)
    yield functional.gelu(x).sigmoid().tanh()
    yield functional.max_pool2d(x, 2).softmax(1)
