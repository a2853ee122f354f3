"""One program a tile, in plain float32: `tl.dot` would default to TF32, which is not accurate enough here."""

import torch
import triton
import triton.language as tl


@triton.jit
def product(a, b, bias, c, m, k, n, TILE: tl.constexpr, DEPTH: tl.constexpr):
    down = tl.program_id(1) * TILE + tl.arange(0, TILE)[:, None]
    across = tl.program_id(0) * TILE + tl.arange(0, TILE)[None, :]
    sums = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, DEPTH):
        inner = start + tl.arange(0, DEPTH)
        left = tl.load(a + down * k + inner[None, :], mask=(down < m) & (inner[None, :] < k), other=0.0)
        right = tl.load(b + inner[:, None] * n + across, mask=(inner[:, None] < k) & (across < n), other=0.0)
        sums = tl.dot(left, right, sums, input_precision="ieee")
    tl.store(
        c + down * n + across,
        tl.maximum(sums + tl.load(bias + across, mask=across < n), 0.0),
        mask=(down < m) & (across < n),
    )


class ModelNew(torch.nn.Module):
    def __init__(self, weight: torch.Tensor, bias: torch.Tensor) -> None:
        super().__init__()
        self.weight, self.bias = weight, bias

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        (m, k), n = x.shape, len(self.bias)
        y = x.new_empty(m, n)
        product[(triton.cdiv(n, 64), triton.cdiv(m, 64))](x, self.weight, self.bias, y, m, k, n, TILE=64, DEPTH=64)
        return y
