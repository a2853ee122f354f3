import torch

ROWS, SCALE = 64, 1.0


class Model(torch.nn.Module):
    def forward(self, x):
        return x.tanh()


def get_inputs():
    return [torch.randn(ROWS, 1024) * SCALE]
