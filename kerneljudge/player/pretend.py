"""Stand-ins for a GPU, for code that must run where there is none."""

from contextlib import ExitStack
from types import SimpleNamespace
from typing import Any, NoReturn

import torch
from torch.overrides import TorchFunctionMode

from kerneljudge.player.failures import NeedsGpu

_for_good = ExitStack()


def refuse_gpu() -> None:
    """Makes any use of CUDA raise one known exception, where PyTorch has several."""

    def refuse(*_: object) -> NoReturn:
        raise NeedsGpu("there is no GPU")

    vars(torch.cuda).update(_lazy_init=refuse)


def treat_cpu_as_gpu() -> None:
    """For the rest of the process, tensors say that they are on the GPU, and stay put when sent there."""
    vars(torch.cuda).update(synchronize=lambda *_, **__: None)
    _for_good.enter_context(_CpuAsGpu())


def claim_gpu(capability: tuple[int, int]) -> None:
    """Answers the questions that files ask before they build."""
    major, minor = capability
    vars(torch.cuda).update(
        is_available=lambda: True,
        device_count=lambda: 1,
        current_device=lambda: 0,
        get_device_capability=lambda *_, **__: capability,
        get_device_properties=lambda *_, **__: SimpleNamespace(major=major, minor=minor),
    )


class _CpuAsGpu(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__self__", None) is torch.Tensor.is_cuda:
            return True
        if func is torch.Tensor.cuda:
            return args[0]
        if func is torch.Tensor.to or func is torch._C._nn._parse_to:
            args = [_on_cpu(argument) for argument in args]
        if kwargs and "device" in kwargs:
            kwargs = {**kwargs, "device": _on_cpu(kwargs["device"])}
        return func(*args, **(kwargs or {}))


def _on_cpu(value: object) -> object:
    return "cpu" if isinstance(value, str | torch.device) and str(value).startswith("cuda") else value
