import torch


class ModelNew(torch.nn.Module):
    def __init__(self, bias: torch.Tensor) -> None:
        super().__init__()
        self.bias = bias

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        # Right, but slow: each step is a pass over memory. Replace them with one kernel of your own.
        shifted = x + self.bias
        return 0.5 * shifted * torch.erfc(-shifted * 0.5**0.5)
