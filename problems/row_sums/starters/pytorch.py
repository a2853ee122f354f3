import torch


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        # Right, but slow: each step is a pass over memory. Replace them with one kernel of your own.
        products = x.tanh() * x.cos()
        return products.sum(dim=1)
