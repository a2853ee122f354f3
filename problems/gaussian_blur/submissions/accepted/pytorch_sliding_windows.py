"""Each pass multiplies the windows of nine pixels by the taps, in place of a convolution."""

import torch


class ModelNew(torch.nn.Module):
    def __init__(self, taps: torch.Tensor) -> None:
        super().__init__()
        self.taps = taps

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        padded = torch.nn.functional.pad(x[:, None], (4, 4, 4, 4), mode="replicate")[:, 0]
        across = padded.unfold(2, 9, 1) @ self.taps
        return across.unfold(1, 9, 1) @ self.taps
