"""One pass."""

import torch
import triton
import triton.language as tl


@triton.jit
def gate(x, y, HIDDEN: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    given = x + at + at // HIDDEN * HIDDEN
    g = tl.load(given)
    tl.store(y + at, g * tl.sigmoid(g) * tl.load(given + HIDDEN))


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = x.new_empty(len(x), x.shape[1] // 2)
        gate[(y.numel() // 2048,)](x, y, HIDDEN=y.shape[1], BLOCK=2048, num_warps=8)
        return y
