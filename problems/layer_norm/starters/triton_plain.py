"""PyTorch finds the means and variances. Move that into the kernel, and the row is read only once."""

import torch
import triton
import triton.language as tl


@triton.jit
def normalize(x, means, variances, weight, bias, y, WIDTH: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, WIDTH)
    scaled = (tl.load(x + row * WIDTH + columns) - tl.load(means + row)) * tl.rsqrt(tl.load(variances + row) + 1e-5)
    tl.store(y + row * WIDTH + columns, scaled * tl.load(weight + columns) + tl.load(bias + columns))


class ModelNew(torch.nn.Module):
    def __init__(self, weight: torch.Tensor, bias: torch.Tensor) -> None:
        super().__init__()
        self.weight, self.bias = weight, bias

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y, (variances, means) = torch.empty_like(x), torch.var_mean(x, dim=1, correction=0)
        normalize[(len(x),)](x, means, variances, self.weight, self.bias, y, WIDTH=x.shape[1])
        return y
