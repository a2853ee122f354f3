"""Nine matrix products, one for each tap, with the weights read as they lie."""

import torch
import triton
import triton.language as tl


@triton.jit
def convolve(x, weight, y, C: tl.constexpr, SIDE: tl.constexpr, PIXELS: tl.constexpr):
    pixels, channels = tl.program_id(0) * PIXELS + tl.arange(0, PIXELS)[:, None], tl.arange(0, C)
    at = (tl.program_id(1) * C + channels[None, :]) * SIDE * SIDE + pixels
    sums = tl.zeros((PIXELS, C), tl.float32)
    for tap in range(9):
        down, across = tap // 3 - 1, tap % 3 - 1
        i, j = pixels // SIDE + down, pixels % SIDE + across
        shifted = tl.load(x + at + down * SIDE + across, mask=(i >= 0) & (i < SIDE) & (j >= 0) & (j < SIDE), other=0.0)
        sums = tl.dot(shifted, tl.load(weight + (channels[None, :] * C + channels[:, None]) * 9 + tap), sums)
    tl.store(y + at, sums, mask=pixels < SIDE * SIDE)


class ModelNew(torch.nn.Module):
    def __init__(self, weight: torch.Tensor) -> None:
        super().__init__()
        self.weight = weight

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y, (images, channels, side, _) = torch.empty_like(x), x.shape
        convolve[(triton.cdiv(side * side, 64), images)](x, self.weight, y, C=channels, SIDE=side, PIXELS=64)
        return y
