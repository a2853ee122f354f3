"""PyTorch finds the mean squares. Move that into the kernel, and the row is read only once."""

import torch
import triton
import triton.language as tl


@triton.jit
def normalize(x, mean_squares, weight, y, WIDTH: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, WIDTH)
    scale = tl.rsqrt(tl.load(mean_squares + row) + 1e-6)
    tl.store(y + row * WIDTH + columns, tl.load(x + row * WIDTH + columns) * scale * tl.load(weight + columns))


class ModelNew(torch.nn.Module):
    def __init__(self, weight: torch.Tensor) -> None:
        super().__init__()
        self.weight = weight

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = torch.empty_like(x)
        normalize[(len(x),)](x, x.square().mean(1), self.weight, y, WIDTH=x.shape[1])
        return y
