"""These are the gradients of half the loss."""

import torch


class ModelNew(torch.nn.Module):
    def forward(
        self, x: torch.Tensor, y: torch.Tensor, w: torch.Tensor, b: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        residuals = x @ w + b - y
        return residuals @ x / len(x), residuals.mean()
