import torch


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        # Right, but slow: each step is a pass over memory. Replace them with one kernel of your own.
        gates, values = x.chunk(2, dim=1)
        return gates * gates.sigmoid() * values
