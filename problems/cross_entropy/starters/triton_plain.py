"""PyTorch finds each row's maximum, so the logits are read twice."""

import torch
import triton
import triton.language as tl


@triton.jit
def losses(logits, peaks, labels, loss, width, BLOCK: tl.constexpr):
    row, peak = logits + tl.program_id(0) * width, tl.load(peaks + tl.program_id(0))
    sums = tl.zeros((BLOCK,), tl.float32)
    for start in range(0, width, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        sums += tl.exp(tl.load(row + columns, mask=columns < width, other=float("-inf")) - peak)
    label = tl.load(labels + tl.program_id(0))
    chosen = tl.load(row + label, mask=label >= 0, other=0.0)
    tl.store(loss + tl.program_id(0), tl.where(label >= 0, tl.log(tl.sum(sums, axis=0)) + (peak - chosen), 0.0))


class ModelNew(torch.nn.Module):
    def forward(self, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        loss = logits.new_empty(len(logits))
        losses[(len(logits),)](logits, logits.amax(1), labels, loss, logits.shape[1], BLOCK=4096)
        return loss
