import torch

ROWS, COLS, K = 16384, 4096, 8


class Model(torch.nn.Module):
    def __init__(self, k: int) -> None:
        super().__init__()
        self.k = k

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return tuple(x.topk(self.k, dim=1))


def get_inputs() -> list[torch.Tensor]:
    return [(8 * torch.randn(ROWS, COLS)).round() / 8]


def get_init_inputs() -> list[object]:
    return [K]


def check(output: tuple[torch.Tensor, torch.Tensor], x: torch.Tensor) -> torch.Tensor:
    values, indices = output
    assert ((indices >= 0) & (indices < x.shape[1])).all(), "an index is out of range"
    assert (indices.sort().values.diff() != 0).all(), "an index is given twice"
    assert (x.gather(1, indices) == values).all(), "a value is not the one at its index"
    return values
