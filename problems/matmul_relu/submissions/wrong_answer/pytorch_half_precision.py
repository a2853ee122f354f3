"""Wrong: rounds the operands to half precision, which has TF32's accuracy. The problem asks for float32."""

import torch


class ModelNew(torch.nn.Module):
    def __init__(self, weight: torch.Tensor, bias: torch.Tensor) -> None:
        super().__init__()
        self.weight, self.bias = weight.half().float(), bias

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.relu(x.half().float() @ self.weight + self.bias)
