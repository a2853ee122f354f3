"""One pass, and a short sum of what each program found. A term at zero is zero, so padding is harmless."""

import torch
import triton
import triton.language as tl


@triton.jit
def partial_sums(x, sums, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    t = tl.load(x + at, mask=at < count, other=0.0)
    tl.store(sums + tl.program_id(0), tl.sum(tl.sin(t) * tl.exp(-t * t) + tl.log(1 + tl.abs(t)), axis=0))


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        sums = x.new_empty(triton.cdiv(x.numel(), 2048))
        partial_sums[(len(sums),)](x, sums, x.numel(), BLOCK=2048)
        return sums.sum()
