"""Only the masked softmax is a kernel, so the scores go to memory and back."""

import torch
import triton
import triton.language as tl


@triton.jit
def causal_softmax(scores, LENGTH: tl.constexpr, ROWS: tl.constexpr):
    rows, columns = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None], tl.arange(0, LENGTH)[None, :]
    at = scores + rows.to(tl.int64) * LENGTH + columns
    values = tl.where(columns <= rows % LENGTH, tl.load(at).to(tl.float32), float("-inf"))
    powers = tl.exp(values - tl.max(values, axis=1)[:, None])
    tl.store(at, (powers / tl.sum(powers, axis=1)[:, None]).to(tl.float16))


class ModelNew(torch.nn.Module):
    def forward(self, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        scores, length = (q / 8) @ k.mT, q.shape[2]
        causal_softmax[(scores.numel() // length // 4,)](scores, LENGTH=length, ROWS=4, num_warps=8)
        return scores @ v
