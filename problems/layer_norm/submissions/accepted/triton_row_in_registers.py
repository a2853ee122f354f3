"""One program a row, which is read once."""

import torch
import triton
import triton.language as tl


@triton.jit
def normalize(x, weight, bias, y, WIDTH: tl.constexpr):
    columns = tl.arange(0, WIDTH)
    at = tl.program_id(0) * WIDTH + columns
    row = tl.load(x + at)
    centred = row - tl.sum(row, axis=0) / WIDTH
    scale = tl.rsqrt(tl.sum(centred * centred, axis=0) / WIDTH + 1e-5)
    tl.store(y + at, centred * scale * tl.load(weight + columns) + tl.load(bias + columns))


class ModelNew(torch.nn.Module):
    def __init__(self, weight: torch.Tensor, bias: torch.Tensor) -> None:
        super().__init__()
        self.weight, self.bias = weight, bias

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = torch.empty_like(x)
        normalize[(len(x),)](x, self.weight, self.bias, y, WIDTH=x.shape[1], num_warps=8)
        return y
