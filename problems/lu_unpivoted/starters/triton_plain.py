"""A column at a time. The kernel updates the rest of the matrix, and PyTorch does all else."""

import torch
import triton
import triton.language as tl


@triton.jit
def eliminate(a, height, width, k, PARTS: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    i, j, matrix = at // width, at % width, a + tl.program_id(1) * height * width * PARTS
    live = (i > k) & (j > k) & (i < height)
    own, left, above = matrix + at * PARTS, matrix + (i * width + k) * PARTS, matrix + (k * width + j) * PARTS
    l_re, u_re = tl.load(left, mask=live), tl.load(above, mask=live)
    re = tl.load(own, mask=live) - l_re * u_re
    if PARTS == 2:
        l_im, u_im = tl.load(left + 1, mask=live), tl.load(above + 1, mask=live)
        re += l_im * u_im
        tl.store(own + 1, tl.load(own + 1, mask=live) - (l_re * u_im + l_im * u_re), mask=live)
    tl.store(own, re, mask=live)


class ModelNew(torch.nn.Module):
    def forward(self, a: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        packed, (height, width), steps = a.clone(), a.shape[-2:], min(a.shape[-2:])
        flat = packed.view(-1, height, width)
        grid = (triton.cdiv(height * width, 1024), len(flat))
        for k in range(steps):
            flat[:, k + 1 :, k] /= flat[:, k, k, None].clone()
            eliminate[grid](flat.view(torch.float32), height, width, k, PARTS=1 + a.is_complex(), BLOCK=1024)
        lower = packed[..., :steps].tril(-1)
        lower.diagonal(dim1=-2, dim2=-1).fill_(1)
        return lower, packed[..., :steps, :].triu()
