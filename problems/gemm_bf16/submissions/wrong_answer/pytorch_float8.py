"""Rounds the inputs to float8, with three bits of mantissa."""

import torch


class ModelNew(torch.nn.Module):
    def forward(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        return a.to(torch.float8_e4m3fn).to(a.dtype) @ b.to(torch.float8_e4m3fn).to(b.dtype)
