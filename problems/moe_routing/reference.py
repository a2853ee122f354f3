import torch

TOKENS, EXPERTS, K = 1 << 20, 64, 4


class Model(torch.nn.Module):
    def __init__(self, k: int) -> None:
        super().__init__()
        self.k = k

    def forward(self, logits: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        chosen, experts = logits.topk(self.k, dim=1)
        return experts, chosen.softmax(dim=1), torch.bincount(experts.flatten(), minlength=logits.shape[1])


def get_inputs() -> list[torch.Tensor]:
    return [torch.randn(TOKENS, EXPERTS)]


def get_init_inputs() -> list[object]:
    return [K]


def check(
    output: tuple[torch.Tensor, torch.Tensor, torch.Tensor], logits: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    experts, weights, loads = output
    assert ((experts >= 0) & (experts < len(loads))).all(), "an expert is out of range"
    assert (experts.sort().values.diff() != 0).all(), "a token goes to one expert twice"
    assert (torch.bincount(experts.flatten(), minlength=len(loads)) == loads).all(), "the loads do not add up"
    return logits.gather(1, experts), weights
