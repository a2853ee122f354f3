import torch

ROWS, COLS = 10000, 1000


class Model(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return (x.sin() * (-x.square()).exp() + x.abs().log1p()).sum()


def get_inputs() -> list[torch.Tensor]:
    return [torch.randn(ROWS, COLS) * (0.5 + torch.rand(()))]


def get_init_inputs() -> list[object]:
    return []
