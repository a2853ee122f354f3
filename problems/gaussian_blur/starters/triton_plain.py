"""Two passes, one along each axis, through memory."""

import torch
import triton
import triton.language as tl


@triton.jit
def blur_along(x, taps, y, count, size, stride, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    place, sums = at // stride % size, tl.zeros((BLOCK,), tl.float32)
    for tap in range(9):
        moved = tl.minimum(tl.maximum(place + tap - 4, 0), size - 1) - place
        sums += tl.load(taps + tap) * tl.load(x + at + moved * stride, mask=at < count, other=0.0)
    tl.store(y + at, sums, mask=at < count)


class ModelNew(torch.nn.Module):
    def __init__(self, taps: torch.Tensor) -> None:
        super().__init__()
        self.taps = taps

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        across, y, (_, height, width) = torch.empty_like(x), torch.empty_like(x), x.shape
        blur = blur_along[(triton.cdiv(x.numel(), 2048),)]
        blur(x, self.taps, across, x.numel(), width, 1, BLOCK=2048)
        blur(across, self.taps, y, x.numel(), height, width, BLOCK=2048)
        return y
