import torch

N, C, H, W = 320, 64, 56, 56
EPS = 1e-6


def per_channel(values: torch.Tensor) -> torch.nn.Parameter:
    return torch.nn.Parameter(values.reshape(1, -1, 1, 1).clone())


class Model(torch.nn.Module):
    def __init__(
        self, gamma: torch.Tensor, beta: torch.Tensor, v: torch.Tensor | None = None, use_b0: bool = False
    ) -> None:
        super().__init__()
        if use_b0:
            raise ValueError("this problem is the sample-based variant, so use_b0 is always False")
        self.gamma = per_channel(gamma)
        self.beta = per_channel(beta)
        self.v = None if v is None else per_channel(v)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        variance = x.var(dim=(2, 3), correction=0, keepdim=True)
        scaled = x * torch.rsqrt(variance + EPS) * self.gamma + self.beta
        if self.v is None:
            return scaled
        return scaled * torch.sigmoid(self.v * x)


def get_inputs() -> list[torch.Tensor]:
    return [torch.randn(N, C, H, W)]


def get_init_inputs() -> list[torch.Tensor | bool]:
    gamma, beta, v = torch.randn(C), torch.randn(C), torch.randn(C)
    return [gamma, beta, v, False]
