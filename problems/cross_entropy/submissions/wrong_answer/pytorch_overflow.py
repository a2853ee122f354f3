"""Does not subtract the maximum."""

import torch


class ModelNew(torch.nn.Module):
    def forward(self, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        chosen = logits.gather(1, labels.clamp(min=0)[:, None])[:, 0]
        return torch.where(labels < 0, 0, logits.exp().sum(1).log() - chosen)
