import torch

ROWS, COLS = 16384, 4096


class Model(torch.nn.Module):
    def __init__(self, weight: torch.Tensor) -> None:
        super().__init__()
        self.weight = weight

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.rms_norm(x, self.weight.shape, self.weight, 1e-6)


def get_inputs() -> list[torch.Tensor]:
    return [torch.randn(ROWS, COLS) * (0.5 + torch.rand(ROWS, 1))]


def get_init_inputs() -> list[object]:
    return [torch.randn(COLS)]
