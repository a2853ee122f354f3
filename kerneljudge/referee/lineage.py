"""Follows values through the problem's code, to learn what its tensors are made of."""

from collections.abc import Hashable
from typing import Any
from weakref import WeakKeyDictionary

import torch

from kerneljudge.dispatch import OperatorWatcher, leaves_empty, name_of, tensors_in
from kerneljudge.referee.chunks import is_inexact

_UNIFORM, _NORMAL = ("rand", "rand_like", "uniform"), ("randn", "randn_like", "normal")
_ORDERINGS = ("sort", "topk", "argmax", "argmin", "max", "min", "kthvalue", "median", "cummax", "cummin")
_ROUNDINGS = ("round", "floor", "ceil", "trunc")
_NEED_POSITIVE = ("cumsum", "cumprod", "sqrt", "rsqrt", "log", "log2", "log10", "log1p", "pow", "reciprocal")
_MOVES = ("to_copy", "copy", "clone", "cat", "stack", "index_put", "index_copy", "scatter", "constant_pad_nd")
_DIAGONAL, _QUANTISED = "diagonal", "quantised"


def is_draw(operator: Any, result: object) -> bool:
    """Returns whether an operator draws uniform or normal data. A single random value is more often a setting."""
    return name_of(operator) in _UNIFORM + _NORMAL and isinstance(result, torch.Tensor) and result.numel() > 1


class _Lineage(OperatorWatcher):
    """Labels tensors as operators run. The labels are on storages, so that views and in-place writes carry them too."""

    def __init__(self) -> None:
        super().__init__()
        self._labels: WeakKeyDictionary[torch.UntypedStorage, set[Hashable]] = WeakKeyDictionary()

    def labels_of(self, *nests: object) -> set[Hashable]:
        return {label for each in tensors_in(*nests) for label in self._labels.get(each.untyped_storage(), ())}

    def _label(self, tensor: torch.Tensor, labels: set[Hashable]) -> None:
        self._labels.setdefault(tensor.untyped_storage(), set()).update(labels)


class DrawLineage(_Lineage):
    """Finds which of the random draws in `get_inputs`, numbered in order, are free to be varied.

    A draw is not free if its range matters: if it becomes a mask, an index or a probability, is made positive on
    purpose, or is added to a diagonal that has to dominate it.
    """

    def __init__(self) -> None:
        super().__init__()
        self._count = 0
        self._uniform: set[Hashable] = set()
        self._fixed: set[Hashable] = set()
        self.leaves_memory_empty = False

    def free_draws_of(self, *nests: object) -> set[int]:
        return {label for label in self.labels_of(*nests) - self._fixed if isinstance(label, int)}

    def after(self, operator: Any, args: Any, kwargs: dict[str, Any], result: Any) -> None:
        name, made = name_of(operator), tensors_in(result)
        self.leaves_memory_empty |= leaves_empty(operator)
        labels = set() if name.endswith("_like") or name.startswith("new_") else self.labels_of(args, kwargs)
        if is_draw(operator, result):
            self._note_draw(name, args, kwargs, labels)
        elif name == "eye":
            labels = {_DIAGONAL}
        elif self._needs_range(operator, name, made, labels):
            self._fixed |= labels
        else:
            self._fixed |= self._uniform & self._kept_positive(name, args)
        for tensor in filter(is_inexact, made):
            self._label(tensor, labels)

    def _note_draw(self, name: str, args: Any, kwargs: dict[str, Any], labels: set[Hashable]) -> None:
        # A draw that is another draw's parameter, such as its standard deviation, keeps its range.
        self._fixed |= self.labels_of(kwargs, [] if name.endswith("_like") else args[1:])
        labels.add(self._count)
        if name in _UNIFORM:
            self._uniform.add(self._count)
        if name == "uniform" and (args[1] if len(args) > 1 else kwargs.get("from", 0)) > 0:
            self._fixed.add(self._count)
        self._count += 1

    def _needs_range(self, operator: Any, name: str, made: list[torch.Tensor], labels: set[Hashable]) -> bool:
        is_discrete = not any(map(is_inexact, made)) and name not in _ORDERINGS
        is_random = torch.Tag.nondeterministic_seeded in operator.tags
        return is_discrete or is_random or name == _DIAGONAL or (name == "add" and _DIAGONAL in labels)

    def _kept_positive(self, name: str, args: Any) -> set[Hashable]:
        """Returns the labels of an operand that the author keeps positive on purpose, or rounds to zeros and ones."""
        if name == "add" and isinstance(args[1], int | float) and args[1] > 0:
            operand = args[0]
        elif name == "div":
            operand = args[1]
        elif name in _NEED_POSITIVE + _ROUNDINGS:
            operand = args[0]
        else:
            return set()
        labels = self.labels_of(operand) & self._uniform
        return labels if labels and not operand.is_complex() and bool((operand >= 0).all()) else set()


class RoundingLineage(_Lineage):
    """Tells integers that are rounded real numbers apart from counts, indices and packed bits, which must be exact."""

    def is_quantised(self, tensor: torch.Tensor) -> bool:
        return _QUANTISED in self.labels_of(tensor)

    def after(self, operator: Any, args: Any, kwargs: dict[str, Any], result: Any) -> None:
        name = name_of(operator)
        keeps_steps = name in _MOVES or (torch.Tag.pointwise in operator.tags and not _is_bitwise(name))
        for tensor in tensors_in(result):
            is_passed_on = keeps_steps and _QUANTISED in self.labels_of(args, kwargs)
            if tensor.dtype is not torch.bool and (is_passed_on or _rounds(name, args, tensor)):
                self._label(tensor, {_QUANTISED})


def _is_bitwise(name: str) -> bool:
    return any(word in name for word in ("bitwise", "shift"))


def _rounds(name: str, args: Any, result: torch.Tensor) -> bool:
    if name not in ("to_copy", "copy") or is_inexact(result):
        return name in _ROUNDINGS
    source = args[-1] if name == "to_copy" else args[1]
    return bool(source.is_floating_point() and source.itemsize > 1 and source.frac().any())
