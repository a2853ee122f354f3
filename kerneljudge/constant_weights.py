"""Gives other values to the weights that start as a constant, so that a kernel has to read them.

The new values depend only on the seed, the tensor's number of elements and the constant. So the referee and the player
each vary their own model, and agree whatever a submission calls its weights and in whichever order it makes them.
"""

import random
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn

from kerneljudge.protocol import Constant

_LAYERS: tuple[Any, ...] = (nn.LayerNorm, nn.GroupNorm, nn.RMSNorm, nn.PReLU, nn.modules.batchnorm._NormBase)
_STATISTICS = ("running_mean", "running_var")


class WeightVariation:
    """Varies one model's constant weights.

    For a submission, `only` lists the reference's constants, since any other constant is not a weight of the problem.
    """

    def __init__(self, seed: int, only: Collection[Constant] | None = None) -> None:
        self._seed, self._only = seed, only
        self._given: set[tuple[int, float | None]] = set()
        self.varied: set[Constant] = set()

    @contextmanager
    def while_constructing(self, arguments: Sequence[object]) -> Iterator[None]:
        """Varies PyTorch's own layers as they are created, for constructors that compute something from their
        weights.
        """
        self._given = {(each.numel(), _constant_of(each)) for each in arguments if isinstance(each, torch.Tensor)}
        stock = {kind: kind.reset_parameters for kind in _LAYERS}
        for kind, reset in stock.items():
            kind.reset_parameters = self._after(reset)
        try:
            yield
        finally:
            for kind, reset in stock.items():
                kind.reset_parameters = reset

    def apply(self, model: nn.Module) -> None:
        statistics = [(name, tensor) for name, tensor in model.named_buffers() if name.endswith(_STATISTICS)]
        for name, tensor in (*model.named_parameters(), *statistics):
            value = _constant_of(tensor)
            # A constant that is passed to the constructor is the author's choice, and a plain function is given it
            # unvaried too.
            if value is None or (tensor.numel(), value) in self._given:
                continue
            constant = ("statistic" if name.endswith(_STATISTICS) else "weight", tensor.numel(), value)
            if self._only is None or constant in self._only:
                tensor.data = self._values(constant).view(tensor.shape).to(tensor)
                self.varied.add(constant)

    def _after(self, reset: Callable[[nn.Module], None]) -> Callable[[nn.Module], None]:
        def reset_and_vary(layer: nn.Module) -> None:
            reset(layer)
            self.apply(layer)

        return reset_and_vary

    def _values(self, constant: Constant) -> torch.Tensor:
        """Returns random values within 50% of the constant, so that a variance stays positive, or within 0.5
        of a zero.
        """
        _, count, value = constant
        own = torch.Generator().manual_seed(random.Random(repr((self._seed, constant))).getrandbits(63))
        return value + (value or 1) * (torch.rand(count, generator=own, dtype=torch.float32, device="cpu") - 0.5)


def _constant_of(tensor: torch.Tensor) -> float | None:
    """Returns the value that fills a tensor, or None if it has several.

    A tensor of one element gives None too. It is often an argument of the constructor, which a kernel may use directly.
    """
    if nn.parameter.is_lazy(tensor) or tensor.is_meta or tensor.layout is not torch.strided:
        return None
    if not tensor.is_floating_point() or tensor.itemsize == 1 or tensor.numel() < 2:
        return None
    values = tensor.detach().reshape(-1)
    first = float(values[0])
    return first if abs(first) < 1e4 and first == float(values[-1]) and bool((values == first).all()) else None
