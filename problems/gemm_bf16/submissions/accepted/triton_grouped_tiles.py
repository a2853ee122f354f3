"""Large tiles, taken in groups of rows so that neighbours share their operands in the L2 cache."""

# device: cuda

import torch
import triton
import triton.language as tl


@triton.jit
def product(a, b, c, K: tl.constexpr, N: tl.constexpr, HIGH: tl.constexpr, WIDE: tl.constexpr, GROUP: tl.constexpr):
    group, within = tl.program_id(0) // (GROUP * N // WIDE), tl.program_id(0) % (GROUP * N // WIDE)
    down = (group * GROUP + within % GROUP) * HIGH + tl.arange(0, HIGH)[:, None]
    across = within // GROUP * WIDE + tl.arange(0, WIDE)[None, :]
    sums = tl.zeros((HIGH, WIDE), tl.float32)
    for start in range(0, K, 64):
        inner = start + tl.arange(0, 64)
        sums = tl.dot(tl.load(a + down * K + inner[None, :]), tl.load(b + inner[:, None] * N + across), sums)
    tl.store(c + down * N + across, sums.to(tl.bfloat16))


class ModelNew(torch.nn.Module):
    def forward(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        (m, k), n = a.shape, b.shape[1]
        c = a.new_empty(m, n)
        product[(m // 128 * (n // 256),)](a, b, c, k, n, HIGH=128, WIDE=256, GROUP=8, num_warps=8, num_stages=3)
        return c
