"""Each tile of x serves for its residuals and then for the gradient, while it is still in registers."""

import torch
import triton
import triton.language as tl


@triton.jit
def partial_gradients(x, y, w, b, found, scale, FEATURES: tl.constexpr, ROWS: tl.constexpr, STEPS: tl.constexpr):
    columns = tl.arange(0, FEATURES)
    weights, bias = tl.load(w + columns)[None, :], tl.load(b)
    for_w, for_b = tl.zeros((ROWS, FEATURES), tl.float32), tl.zeros((ROWS,), tl.float32)
    for step in range(STEPS):
        rows = (tl.program_id(0) * STEPS + step) * ROWS + tl.arange(0, ROWS)
        tile = tl.load(x + rows[:, None] * FEATURES + columns[None, :])
        residuals = tl.sum(tile * weights, axis=1) + bias - tl.load(y + rows)
        for_w += residuals[:, None] * tile
        for_b += residuals
    own = found + tl.program_id(0) * (FEATURES + 1)
    tl.store(own + columns, scale * tl.sum(for_w, axis=0))
    tl.store(own + FEATURES, scale * tl.sum(for_b, axis=0))


class ModelNew(torch.nn.Module):
    def forward(
        self, x: torch.Tensor, y: torch.Tensor, w: torch.Tensor, b: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        found = x.new_empty(len(x) // 128, len(w) + 1)
        partial_gradients[(len(found),)](x, y, w, b, found, 2 / len(x), FEATURES=len(w), ROWS=8, STEPS=16)
        total = found.sum(0)
        return total[:-1], total[-1]
