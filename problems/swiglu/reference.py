import torch

ROWS, HIDDEN = 8192, 5632


class Model(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        gates, values = x.chunk(2, dim=1)
        return torch.nn.functional.silu(gates) * values


def get_inputs() -> list[torch.Tensor]:
    return [torch.randn(ROWS, 2 * HIDDEN)]


def get_init_inputs() -> list[object]:
    return []
