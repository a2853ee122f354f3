import torch


class ModelNew(torch.nn.Module):
    def __init__(self, gamma: torch.Tensor, beta: torch.Tensor, v: torch.Tensor, use_b0: bool = False) -> None:
        super().__init__()
        self.gamma, self.beta, self.v = (values.view(-1, 1, 1) for values in (gamma, beta, v))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        # Right, but slow. Replace it with a kernel of your own.
        gain = self.gamma * torch.rsqrt(x.var(dim=(2, 3), correction=0, keepdim=True) + 1e-6)
        return (x * gain + self.beta) * torch.sigmoid(x * self.v)
