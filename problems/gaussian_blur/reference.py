import torch

IMAGES, HEIGHT, WIDTH = 16, 1080, 1920
SIGMA = 2


class Model(torch.nn.Module):
    def __init__(self, taps: torch.Tensor) -> None:
        super().__init__()
        self.taps = taps

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        padded = torch.nn.functional.pad(x[:, None], (4, 4, 4, 4), mode="replicate")
        across = torch.nn.functional.conv2d(padded, self.taps.view(1, 1, 1, 9))
        return torch.nn.functional.conv2d(across, self.taps.view(1, 1, 9, 1))[:, 0]


def get_inputs() -> list[torch.Tensor]:
    return [torch.randn(IMAGES, HEIGHT, WIDTH)]


def get_init_inputs() -> list[object]:
    return [torch.softmax(-((torch.arange(9.0) - 4) ** 2) / (2 * SIGMA**2), dim=0)]
