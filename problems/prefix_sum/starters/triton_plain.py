"""Two passes: PyTorch sums the blocks, and the kernel scans each from where the last one ended."""

import torch
import triton
import triton.language as tl


@triton.jit
def scan_blocks(x, before, y, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, tl.cumsum(tl.load(x + at), axis=0) + tl.load(before + tl.program_id(0)))


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y, sums = torch.empty_like(x), x.view(len(x), -1, 2048).sum(2)
        scan_blocks[(sums.numel(),)](x, sums.cumsum(1) - sums, y, BLOCK=2048)
        return y
