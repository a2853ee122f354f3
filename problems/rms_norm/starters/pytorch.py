import torch


class ModelNew(torch.nn.Module):
    def __init__(self, weight: torch.Tensor) -> None:
        super().__init__()
        self.weight = weight

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        # Right, but slow: each step is a pass over memory. Replace them with one kernel of your own.
        scales = (x.square().mean(dim=1, keepdim=True) + 1e-6).rsqrt()
        return x * scales * self.weight
