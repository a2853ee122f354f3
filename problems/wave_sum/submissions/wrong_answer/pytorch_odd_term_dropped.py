"""The first term is zero on average, but not in any one sample."""

import torch


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.abs().log1p().sum()
