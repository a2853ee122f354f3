import torch

BATCH = 1024


class Model(torch.nn.Module):
    def forward(
        self, x: torch.Tensor, w1: torch.Tensor, b1: torch.Tensor, w2: torch.Tensor, b2: torch.Tensor
    ) -> torch.Tensor:
        return torch.addmm(b2, torch.addmm(b1, x, w1).relu(), w2)


def get_inputs() -> list[torch.Tensor]:
    first = [torch.randn(784, 128) / 784**0.5, torch.randn(128)]
    second = [torch.randn(128, 10) / 128**0.5, torch.randn(10)]
    return [torch.randn(BATCH, 784), *first, *second]


def get_init_inputs() -> list[object]:
    return []
