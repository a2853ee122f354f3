"""One program a small tile. Triton's interpreter cannot multiply bfloat16, so this needs a GPU."""

# device: cuda

import torch
import triton
import triton.language as tl


@triton.jit
def product(a, b, c, m, k, n, TILE: tl.constexpr, DEPTH: tl.constexpr):
    down = tl.program_id(1) * TILE + tl.arange(0, TILE)[:, None]
    across = tl.program_id(0) * TILE + tl.arange(0, TILE)[None, :]
    sums = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, DEPTH):
        inner = start + tl.arange(0, DEPTH)
        left = tl.load(a + down * k + inner[None, :], mask=(down < m) & (inner[None, :] < k), other=0.0)
        right = tl.load(b + inner[:, None] * n + across, mask=(inner[:, None] < k) & (across < n), other=0.0)
        sums = tl.dot(left, right, sums)
    tl.store(c + down * n + across, sums.to(tl.bfloat16), mask=(down < m) & (across < n))


class ModelNew(torch.nn.Module):
    def forward(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        (m, k), n = a.shape, b.shape[1]
        c = a.new_empty(m, n)
        product[(triton.cdiv(n, 64), triton.cdiv(m, 64))](a, b, c, m, k, n, TILE=64, DEPTH=32)
        return c
