import torch

COUNT = 1 << 28


class Model(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.bincount(x, minlength=256)


def get_inputs() -> list[torch.Tensor]:
    centre = 64 + 128 * torch.rand(())
    return [torch.randn(COUNT).mul_(24).add_(centre).clamp_(0, 255).to(torch.uint8)]


def get_init_inputs() -> list[object]:
    return []
