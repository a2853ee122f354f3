"""Varies the random draws inside `get_inputs`, so that whatever structure it builds from them survives."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import torch

from kerneljudge.contract import Family
from kerneljudge.devices.tensors import bits
from kerneljudge.dispatch import OperatorWatcher, leaves_empty
from kerneljudge.referee.lineage import is_draw

_OUTLIER_EVERY, _HUGE_VALUES, _FEWEST_FOR_RARE = 10_000, 8, 64
_LEAST_HUGE = 1000
# Empty tensors are filled with this. It is not zero, which a kernel must not rely on, and not stale memory, which could
# hold values of any size.
_LEFT_EMPTY = 3


@dataclass(frozen=True)
class Variation:
    """One way to vary the inputs: a family at some strength, or one of a manifest's generators."""

    name: str
    factor: float = 1
    unsigned: frozenset[int] = frozenset()  # The random draws that keep their signs, because the reference needs that.


def family_of(variation: Variation | None) -> str | None:
    """Returns the variation's family, or None for inputs from the author's own `get_inputs` or generators."""
    return variation.name if variation and variation.name in set(Family) else None


def strengths(family: Family, inputs_per_output: float, unsigned: frozenset[int]) -> list[Variation]:
    """Returns a family's variations, strongest first. The first that the reference can handle is used.

    A huge value has to show in a mean of all the inputs that make one output, or sampling them would pass.
    """
    match family:
        case Family.WIDE:
            factors = [128.0, 32.0, 8.0, 2.0]
        case Family.OUTLIERS:
            factors = [30.0]
        case Family.HUGE:
            strongest = max(inputs_per_output / 4, _LEAST_HUGE)
            factors = [factor for step in range(6) if (factor := strongest / 32**step) > 30]
        case _:
            factors = [1.0]
    return [Variation(family.value, factor, unsigned) for factor in factors]


class Drawing(OperatorWatcher):
    """Watches `get_inputs`, varies its free random draws for a family, and fills the tensors that it leaves empty."""

    def __init__(self, variation: Variation | None, free_draws: Collection[int]) -> None:
        super().__init__()
        self._variation, self._free_draws = variation, free_draws
        self._count = 0

    def after(self, operator: Any, args: Any, kwargs: dict[str, Any], result: Any) -> None:
        if leaves_empty(operator) and not result.is_meta:
            (bits(result) if result.itemsize == 1 and result.dtype is not torch.bool else result).fill_(_LEFT_EMPTY)
        elif is_draw(operator, result):
            if self._variation and self._count in self._free_draws:
                values = torch.view_as_real(result) if result.is_complex() else result
                _vary(values, self._variation, is_signed=self._count not in self._variation.unsigned)
            self._count += 1


def _vary(values: torch.Tensor, variation: Variation, *, is_signed: bool) -> None:
    def scale(part: torch.Tensor, factor: float) -> torch.Tensor:
        if is_signed:
            part.mul_(torch.empty_like(part, dtype=torch.int8).random_(2).mul_(2).sub_(1))
        return part.mul_(factor)

    def scale_some(count: int) -> None:
        places = torch.randint(values.numel(), (count,), device=values.device)
        values.put_(places, scale(values.take(places), variation.factor))

    match variation.name:
        case Family.SIGNS if is_signed:
            scale(values, 2 ** secrets.SystemRandom().uniform(-1, 1))
        case Family.NEGATIVE if is_signed:
            values.abs_().neg_()
        case Family.WIDE:
            scale(values, variation.factor)
        case Family.OUTLIERS if values.numel() >= _FEWEST_FOR_RARE:
            scale_some(max(values.numel() // _OUTLIER_EVERY, 1))
        case Family.HUGE if values.numel() >= _FEWEST_FOR_RARE:
            scale_some(min(values.numel() // _FEWEST_FOR_RARE, _HUGE_VALUES))
