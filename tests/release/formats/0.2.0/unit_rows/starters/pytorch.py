import torch


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x * (x * x).sum(dim=1, keepdim=True).rsqrt()
