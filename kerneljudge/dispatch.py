"""Watches the operators that PyTorch runs."""

from typing import Any

import torch

from kerneljudge.compat.torch import DispatchMode, tree_leaves


class OperatorWatcher(DispatchMode):
    """Calls `after` for each operator that PyTorch runs within its `with` block."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        self.after(func, args, kwargs or {}, result)
        return result

    def after(self, operator: Any, args: Any, kwargs: dict[str, Any], result: Any) -> None:
        raise NotImplementedError


def name_of(operator: Any) -> str:
    """Returns an operator's plain name: `add` for every overload of `add`, and for `add_`."""
    return str(operator.overloadpacket.__name__).strip("_")


def leaves_empty(operator: Any) -> bool:
    """Returns whether the operator makes a tensor without initialising it, as `empty` and `new_empty` do."""
    return operator.namespace == "aten" and "empty" in name_of(operator)


def tensors_in(*nests: object) -> list[torch.Tensor]:
    """Returns the ordinary, strided tensors in these nested containers."""
    return [
        leaf
        for leaf in tree_leaves(nests)
        if type(leaf) in (torch.Tensor, torch.nn.Parameter) and leaf.layout is torch.strided and not leaf.is_nested
    ]
