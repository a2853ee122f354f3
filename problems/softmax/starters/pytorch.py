import torch


class ModelNew(torch.nn.Module):
    def __init__(self, dim: int = -1) -> None:
        super().__init__()
        self.dim = dim

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        # Right, but slow: five kernels. Replace them with one of your own.
        powers = (x - x.amax(self.dim, keepdim=True)).exp()
        return powers / powers.sum(self.dim, keepdim=True)
