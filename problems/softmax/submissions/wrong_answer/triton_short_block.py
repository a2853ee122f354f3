"""Wrong: normalises each block of 1024 values by itself, where a row is longer."""

import torch
import triton
import triton.language as tl


@triton.jit
def softmax_blocks(x, y, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    powers = tl.exp(tl.load(x + at))
    tl.store(y + at, powers / tl.sum(powers, axis=0))


class ModelNew(torch.nn.Module):
    def __init__(self, dim: int = -1) -> None:
        super().__init__()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = torch.empty_like(x)
        softmax_blocks[(x.numel() // 1024,)](x, y, BLOCK=1024)
        return y
