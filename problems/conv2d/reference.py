import torch

N, CHANNELS, SIDE = 128, 64, 56


class Model(torch.nn.Module):
    def __init__(self, weight: torch.Tensor) -> None:
        super().__init__()
        self.weight = weight

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.conv2d(x, self.weight, padding=1)


def get_inputs() -> list[torch.Tensor]:
    return [torch.randn(N, CHANNELS, SIDE, SIDE)]


def get_init_inputs() -> list[object]:
    return [torch.randn(CHANNELS, CHANNELS, 3, 3) / (9 * CHANNELS) ** 0.5]
