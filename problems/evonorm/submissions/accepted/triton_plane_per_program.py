"""One program a plane."""

import torch
import triton
import triton.language as tl


@triton.jit
def evonorm_planes(x, y, gamma, beta, v, channels, AREA: tl.constexpr, BLOCK: tl.constexpr):
    plane, within = tl.program_id(0), tl.arange(0, BLOCK)
    at, inside = plane.to(tl.int64) * AREA + within, within < AREA
    values = tl.load(x + at, mask=inside, other=0.0)
    centred = tl.where(inside, values - tl.sum(values, axis=0) / AREA, 0.0)
    variance = tl.sum(centred * centred, axis=0) / AREA
    channel = plane % channels
    gain = tl.load(gamma + channel) * tl.rsqrt(variance + 1e-6)
    gate = tl.sigmoid(values * tl.load(v + channel))
    tl.store(y + at, (values * gain + tl.load(beta + channel)) * gate, mask=inside)


class ModelNew(torch.nn.Module):
    def __init__(self, gamma: torch.Tensor, beta: torch.Tensor, v: torch.Tensor, use_b0: bool = False) -> None:
        super().__init__()
        self.weights = (gamma, beta, v)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = torch.empty_like(x)
        images, channels, height, width = x.shape
        area = height * width
        evonorm_planes[(images * channels,)](
            x, y, *self.weights, channels, AREA=area, BLOCK=triton.next_power_of_2(area), num_warps=8
        )
        return y
