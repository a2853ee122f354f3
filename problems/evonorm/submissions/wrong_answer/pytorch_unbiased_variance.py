"""Wrong, by 1 part in 6,000: `var` divides by one less than the count unless told otherwise."""

import torch


class ModelNew(torch.nn.Module):
    def __init__(self, gamma: torch.Tensor, beta: torch.Tensor, v: torch.Tensor, use_b0: bool = False) -> None:
        super().__init__()
        self.gamma, self.beta, self.v = (values.view(-1, 1, 1) for values in (gamma, beta, v))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        normalised = x / (x.var(dim=(2, 3), keepdim=True) + 1e-6).sqrt()
        return (normalised * self.gamma + self.beta) * (x * self.v).sigmoid()
