"""The terms go to memory, and PyTorch sums them."""

import torch
import triton
import triton.language as tl


@triton.jit
def terms(x, y, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    t = tl.load(x + at, mask=at < count, other=0.0)
    tl.store(y + at, (2 * tl.sigmoid(2 * t) - 1) * tl.cos(t), mask=at < count)


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = torch.empty_like(x)
        terms[(triton.cdiv(x.numel(), 2048),)](x, y, x.numel(), BLOCK=2048)
        return y.sum(1)
