"""PyTorch finds the variances, and one program a plane does the rest."""

import torch
import triton
import triton.language as tl


@triton.jit
def finish(x, variances, y, gamma, beta, v, channels, area, BLOCK: tl.constexpr):
    plane, within = tl.program_id(0), tl.arange(0, BLOCK)
    at, channel = plane * area + within, plane % channels
    values = tl.load(x + at, mask=within < area, other=0.0)
    scaled = values * tl.rsqrt(tl.load(variances + plane) + 1e-6) * tl.load(gamma + channel) + tl.load(beta + channel)
    tl.store(y + at, scaled * tl.sigmoid(values * tl.load(v + channel)), mask=within < area)


class ModelNew(torch.nn.Module):
    def __init__(self, gamma: torch.Tensor, beta: torch.Tensor, v: torch.Tensor, use_b0: bool = False) -> None:
        super().__init__()
        self.weights = (gamma, beta, v)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y, variances, area = torch.empty_like(x), x.var(dim=(2, 3), correction=0), x.shape[2] * x.shape[3]
        finish[(variances.numel(),)](x, variances, y, *self.weights, x.shape[1], area, triton.next_power_of_2(area))
        return y
