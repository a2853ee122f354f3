"""Scans each block by itself."""

import torch


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.view(len(x), -1, 1024).cumsum(2).view_as(x)
