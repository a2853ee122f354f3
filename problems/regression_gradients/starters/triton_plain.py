"""The kernel finds the residuals, and PyTorch reads x again for the gradient."""

import torch
import triton
import triton.language as tl


@triton.jit
def find_residuals(x, y, w, b, residuals, FEATURES: tl.constexpr, ROWS: tl.constexpr):
    rows, columns = tl.program_id(0) * ROWS + tl.arange(0, ROWS), tl.arange(0, FEATURES)[None, :]
    predictions = tl.sum(tl.load(x + rows[:, None] * FEATURES + columns) * tl.load(w + columns), axis=1) + tl.load(b)
    tl.store(residuals + rows, predictions - tl.load(y + rows))


class ModelNew(torch.nn.Module):
    def forward(
        self, x: torch.Tensor, y: torch.Tensor, w: torch.Tensor, b: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        residuals = torch.empty_like(y)
        find_residuals[(len(x) // 16,)](x, y, w, b, residuals, FEATURES=len(w), ROWS=16)
        return 2 * residuals @ x / len(x), 2 * residuals.mean()
