"""On the tensor cores, where three TF32 products together have float32's accuracy."""

import torch
import triton
import triton.language as tl


@triton.jit
def product(a, columns, c, N: tl.constexpr, TILE: tl.constexpr, DEPTH: tl.constexpr):
    down = tl.program_id(1) * TILE + tl.arange(0, TILE)[:, None]
    across = tl.program_id(0) * TILE + tl.arange(0, TILE)[None, :]
    sums = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, N, DEPTH):
        inner = start + tl.arange(0, DEPTH)
        left = tl.load(a + down * N + inner[None, :], mask=(down < N) & (inner[None, :] < N), other=0.0)
        right = tl.load(columns + across * N + inner[:, None], mask=(across < N) & (inner[:, None] < N), other=0.0)
        sums = tl.dot(left, right, sums, input_precision="tf32x3")
    tl.store(c + down * N + across, sums, mask=(down < N) & (across < N))


class ModelNew(torch.nn.Module):
    def forward(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        c, tiles = torch.empty_like(a), triton.cdiv(len(a), 128)
        columns = b.t().contiguous()  # the order in which the tensor cores read TF32
        product[(tiles, tiles)](a, columns, c, N=len(a), TILE=128, DEPTH=32, num_warps=8)
        return c
