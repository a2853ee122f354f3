"""Looks each value up again, and so finds the same place for equal ones."""

import torch


class ModelNew(torch.nn.Module):
    def __init__(self, k: int) -> None:
        super().__init__()
        self.k = k

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        values = x.topk(self.k, dim=1).values
        return values, (x[:, None, :] == values[:, :, None]).to(torch.uint8).argmax(2)
