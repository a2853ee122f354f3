"""One pass: the sum so far is scaled down whenever the maximum rises."""

import torch
import triton
import triton.language as tl


@triton.jit
def losses(logits, labels, loss, width, BLOCK: tl.constexpr):
    row = logits + tl.program_id(0) * width
    peak, total = float("-inf"), 0.0
    for start in range(0, width, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        values = tl.load(row + columns, mask=columns < width, other=float("-inf"))
        higher = tl.maximum(tl.max(values, axis=0), peak)
        total = total * tl.exp(peak - higher) + tl.sum(tl.exp(values - higher), axis=0)
        peak = higher
    label = tl.load(labels + tl.program_id(0))
    chosen = tl.load(row + label, mask=label >= 0, other=0.0)
    tl.store(loss + tl.program_id(0), tl.where(label >= 0, tl.log(total) + (peak - chosen), 0.0))


class ModelNew(torch.nn.Module):
    def forward(self, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        loss = logits.new_empty(len(logits))
        losses[(len(logits),)](logits, labels, loss, logits.shape[1], BLOCK=4096, num_warps=8)
        return loss
