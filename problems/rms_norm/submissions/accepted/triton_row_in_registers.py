"""One program a row, which is read once."""

import torch
import triton
import triton.language as tl


@triton.jit
def normalize(x, weight, y, WIDTH: tl.constexpr):
    columns = tl.arange(0, WIDTH)
    at = tl.program_id(0) * WIDTH + columns
    row = tl.load(x + at)
    tl.store(y + at, row * tl.rsqrt(tl.sum(row * row, axis=0) / WIDTH + 1e-6) * tl.load(weight + columns))


class ModelNew(torch.nn.Module):
    def __init__(self, weight: torch.Tensor) -> None:
        super().__init__()
        self.weight = weight

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = torch.empty_like(x)
        normalize[(len(x),)](x, self.weight, y, WIDTH=x.shape[1], num_warps=8)
        return y
