"""On the tensor cores, where three TF32 products together have float32's accuracy."""

import torch
import triton
import triton.language as tl

TILE = 128


@triton.jit
def dense_layer(x, columns, bias, y, k, n, TILE: tl.constexpr, DEPTH: tl.constexpr):
    down = tl.program_id(1) * TILE + tl.arange(0, TILE)
    across = tl.program_id(0) * TILE + tl.arange(0, TILE)
    sums = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, DEPTH):
        inner = start + tl.arange(0, DEPTH)
        a = tl.load(x + down[:, None] * k + inner[None, :])
        b = tl.load(columns + across[None, :] * k + inner[:, None])
        sums = tl.dot(a, b, sums, input_precision="tf32x3")
    tl.store(y + down[:, None] * n + across[None, :], tl.maximum(sums + tl.load(bias + across)[None, :], 0.0))


class ModelNew(torch.nn.Module):
    def __init__(self, weight: torch.Tensor, bias: torch.Tensor) -> None:
        super().__init__()
        self.columns, self.bias = weight.t().contiguous(), bias  # the order in which the tensor cores read TF32

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        (m, k), n = x.shape, len(self.bias)
        y = x.new_empty(m, n)
        dense_layer[(n // TILE, m // TILE)](x, self.columns, self.bias, y, k, n, TILE=TILE, DEPTH=32, num_warps=8)
        return y
