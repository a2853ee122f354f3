"""Takes the gates and the values to alternate."""

import torch


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.silu(x[:, ::2]) * x[:, 1::2]
