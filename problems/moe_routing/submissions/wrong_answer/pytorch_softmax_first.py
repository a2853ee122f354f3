"""Takes the softmax over all the experts."""

import torch


class ModelNew(torch.nn.Module):
    def __init__(self, k: int) -> None:
        super().__init__()
        self.k = k

    def forward(self, logits: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        experts = logits.topk(self.k, dim=1).indices
        return (
            experts,
            logits.softmax(1).gather(1, experts),
            torch.bincount(experts.flatten(), minlength=logits.shape[1]),
        )
