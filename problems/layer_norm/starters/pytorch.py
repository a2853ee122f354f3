import torch


class ModelNew(torch.nn.Module):
    def __init__(self, weight: torch.Tensor, bias: torch.Tensor) -> None:
        super().__init__()
        self.weight = weight
        self.bias = bias

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        # Right, but slow: each step is a pass over memory. Replace them with one kernel of your own.
        centred = x - x.mean(dim=1, keepdim=True)
        scales = (centred.square().mean(dim=1, keepdim=True) + 1e-5).rsqrt()
        return centred * scales * self.weight + self.bias
