"""Turns a copy of the reference into the oracle, which computes in float64."""

import math
from typing import Any

import torch
from torch import nn

from kerneljudge.devices import cuda
from kerneljudge.referee.chunks import widened

_TRANSPOSED = (nn.ConvTranspose1d, nn.ConvTranspose2d, nn.ConvTranspose3d)
_MOST_COLUMN_BYTES, _SHARE_OF_FREE_MEMORY = 4 << 30, 1 / 16


def widen(model: nn.Module) -> nn.Module:
    """Converts a model to float64 in place. `.double()` would miss complex weights, and tensors in plain attributes."""
    for tensor in (*model.parameters(), *model.buffers()):
        tensor.data = widened(tensor.data)
    for module in model.modules():
        plain = {name: widened(value) for name, value in vars(module).items() if isinstance(value, torch.Tensor)}
        vars(module).update(plain)
        if type(module) in _TRANSPOSED and module.groups == 1:
            _avoid_cudnn(module)
    if any(isinstance(module, nn.RNNBase) for module in model.modules()):
        model.double()  # This rebuilds cuDNN's flat copy of the weights.
    return model


def _avoid_cudnn(layer: nn.Module) -> None:
    """Turns cuDNN off for a transposed convolution, which in float64 takes up to 16 times as long as PyTorch's own."""
    usual = torch.backends.cudnn.enabled

    def choose(layer: Any, arguments: tuple[Any, ...]) -> None:
        nonlocal usual
        usual = torch.backends.cudnn.enabled
        if arguments and arguments[0].is_cuda and _columns_fit(layer.weight, arguments[0]):
            torch.backends.cudnn.enabled = False

    def restore(*_: object) -> None:
        torch.backends.cudnn.enabled = usual

    layer.register_forward_pre_hook(choose)
    layer.register_forward_hook(restore, always_call=True)


def _columns_fit(weight: torch.Tensor, given: torch.Tensor) -> bool:
    """Returns whether PyTorch's own convolution fits. It holds all of a sample's products, and keeps that memory."""
    places = math.prod(given.shape[2 - weight.dim() :])
    nbytes = places * math.prod(weight.shape[1:]) * weight.itemsize
    return nbytes <= min(cuda.CudaReferee.free_bytes(is_alone=True) * _SHARE_OF_FREE_MEMORY, _MOST_COLUMN_BYTES)
