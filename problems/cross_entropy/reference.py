import torch

ROWS, CLASSES = 4096, 32000


class Model(torch.nn.Module):
    def forward(self, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.cross_entropy(logits, labels, reduction="none")


def get_inputs() -> list[torch.Tensor]:
    labels = torch.randint(CLASSES, (ROWS,)).masked_fill(torch.rand(ROWS) < 0.05, -100)
    offsets = 100 * (torch.arange(ROWS) % 2)
    return [3 * torch.randn(ROWS, CLASSES) + offsets[:, None], labels]


def get_init_inputs() -> list[object]:
    return []
