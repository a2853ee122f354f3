"""One program a row."""

import torch
import triton
import triton.language as tl


@triton.jit
def softmax_rows(x, y, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    at = tl.program_id(0).to(tl.int64) * width + columns
    row = tl.load(x + at, mask=columns < width, other=float("-inf"))
    powers = tl.exp(row - tl.max(row, axis=0))
    tl.store(y + at, powers * (1 / tl.sum(powers, axis=0)), mask=columns < width)


class ModelNew(torch.nn.Module):
    def __init__(self, dim: int = -1) -> None:
        super().__init__()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = torch.empty_like(x)
        rows, width = x.shape
        softmax_rows[(rows,)](x, y, width, BLOCK=triton.next_power_of_2(width), num_warps=8)
        return y
