import torch

BATCH, HEADS, LENGTH, WIDTH = 4, 16, 2048, 64


class Model(torch.nn.Module):
    def forward(self, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)


def get_inputs() -> list[torch.Tensor]:
    return [torch.randn(BATCH, HEADS, LENGTH, WIDTH, dtype=torch.float16) for _ in range(3)]


def get_init_inputs() -> list[object]:
    return []
