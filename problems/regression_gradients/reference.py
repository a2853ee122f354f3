import torch

SAMPLES, FEATURES = 1 << 18, 512


class Model(torch.nn.Module):
    def forward(
        self, x: torch.Tensor, y: torch.Tensor, w: torch.Tensor, b: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        residuals = x @ w + b - y
        return 2 * residuals @ x / len(x), 2 * residuals.mean()


def get_inputs() -> list[torch.Tensor]:
    return [
        torch.randn(SAMPLES, FEATURES),
        torch.randn(SAMPLES),
        torch.randn(FEATURES) / FEATURES**0.5,
        torch.randn(()),
    ]


def get_init_inputs() -> list[object]:
    return []
