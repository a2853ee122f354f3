"""PyTorch's private parts, other than those that build extensions."""

import sys
import traceback
from collections.abc import Callable
from typing import Any, NoReturn

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from kerneljudge.compat.imports import after_import

__all__ = [
    "DispatchMode",
    "convolves_in_tf32",
    "is_moving",
    "on_first_use_of_cuda",
    "report_compiling",
    "set_tf32",
    "traced_frames",
    "tree_leaves",
    "tree_map_only",
]

_stock_set_precision = torch._C._set_fp32_precision_setter


class DispatchMode(TorchDispatchMode):
    """A dispatch mode that does not import torch.compile's tracer, which takes seconds."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False


def on_first_use_of_cuda(refuse: Callable[..., NoReturn]) -> None:
    vars(torch.cuda).update(_lazy_init=refuse)


def set_tf32(is_allowed: bool) -> None:
    """Sets PyTorch's older switches, and has them follow the newer `fp32_precision` from here on.

    PyTorch raises when an older switch is read while the two disagree. A file that asks the newer one for what is
    PyTorch's own default must not meet that because of the judge's setting.
    """
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = is_allowed
    vars(torch._C).update(_set_fp32_precision_setter=_set_precision)


def convolves_in_tf32() -> bool:
    """By the newer switch, which can be read whichever of the two a file has used."""
    return torch._C._get_fp32_precision_getter("cuda", "conv") == "tf32"


def _set_precision(backend: str, operator: str, precision: str) -> None:
    if (backend, operator) == ("cuda", "matmul"):
        torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
    elif backend == "cuda" and precision == "tf32":
        torch._C._set_cudnn_allow_tf32(True)
    _stock_set_precision(backend, operator, precision)


def is_moving(function: object) -> bool:
    """Whether this is what `Tensor.to` or `Module.to` gives a device to."""
    return function is torch.Tensor.to or function is torch._C._nn._parse_to


def report_compiling(start: Callable[[], None], end: Callable[[], None]) -> None:
    """Calls these round each piece of torch.compile's work, however it was asked for."""

    def hook(module: Any) -> None:
        handler = module.callback_handler
        stock_clear = handler.clear

        def register() -> None:
            handler.register_start_callback(lambda _: start())
            handler.register_end_callback(lambda _: end())

        def clear_all_but_ours() -> None:
            stock_clear()
            register()

        register()
        handler.clear = clear_all_but_ours  # torch.compiler.reset calls it

    after_import("torch._dynamo.callback", hook)


def traced_frames(error: BaseException) -> list[traceback.FrameSummary]:
    """Where torch.compile was in the code that it traced, outermost first. Python's own traceback ends at the call."""
    errors: Any = sys.modules.get("torch._dynamo.exc")
    if errors is None or not isinstance(error, errors.TorchDynamoException):
        return []
    return list(errors.get_real_stack(error) or ())
