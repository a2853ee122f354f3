import torch

ROWS, COLS = 16384, 4096


class Model(torch.nn.Module):
    def __init__(self, weight: torch.Tensor, bias: torch.Tensor) -> None:
        super().__init__()
        self.weight, self.bias = weight, bias

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.layer_norm(x, self.weight.shape, self.weight, self.bias, 1e-5)


def get_inputs() -> list[torch.Tensor]:
    return [torch.randn(ROWS, COLS) * (0.5 + torch.rand(ROWS, 1)) + torch.randn(ROWS, 1)]


def get_init_inputs() -> list[object]:
    return [torch.randn(COLS), torch.randn(COLS)]
