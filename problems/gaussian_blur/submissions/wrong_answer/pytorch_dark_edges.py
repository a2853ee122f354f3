"""Pads with zeros."""

import torch


class ModelNew(torch.nn.Module):
    def __init__(self, taps: torch.Tensor) -> None:
        super().__init__()
        self.taps = taps

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        padded = torch.nn.functional.pad(x[:, None], (4, 4, 4, 4))
        across = torch.nn.functional.conv2d(padded, self.taps.view(1, 1, 1, 9))
        return torch.nn.functional.conv2d(across, self.taps.view(1, 1, 9, 1))[:, 0]
