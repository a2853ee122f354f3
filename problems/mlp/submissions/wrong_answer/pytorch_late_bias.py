"""Adds the first bias after the ReLU."""

import torch


class ModelNew(torch.nn.Module):
    def forward(
        self, x: torch.Tensor, w1: torch.Tensor, b1: torch.Tensor, w2: torch.Tensor, b2: torch.Tensor
    ) -> torch.Tensor:
        return ((x @ w1).relu() + b1) @ w2 + b2
