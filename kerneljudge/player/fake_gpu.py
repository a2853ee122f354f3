"""Stand-ins for a GPU, for code that must run where there is none."""

from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from types import SimpleNamespace
from typing import Any, NoReturn

import torch
from torch.overrides import TorchFunctionMode

from kerneljudge.compat.torch import is_moving, on_first_use_of_cuda
from kerneljudge.player.failures import NeedsGpu

_RECURRENT = (torch.lstm, torch.gru, torch.rnn_tanh, torch.rnn_relu)
_READS = (torch.Tensor.item, torch.Tensor.__float__)
_GUESS = 0.5  # safe as a divisor, as a probability and as a logarithm's argument
_MOST_GUESSES = 64  # a loop may be waiting for the value to change

_for_good = ExitStack()


def refuse_gpu() -> None:
    """Makes any use of CUDA raise one known exception, where PyTorch has several."""

    def refuse(*_: object) -> NoReturn:
        raise NeedsGpu("there is no GPU")

    on_first_use_of_cuda(refuse)


def treat_as_gpu(device: str) -> None:
    """For the rest of the process, tensors say that they are on the GPU, and go to `device` when sent there."""
    vars(torch.cuda).update(synchronize=lambda *_, **__: None)
    _for_good.enter_context(_AsGpu(device))


def claim_gpu(capability: tuple[int, int]) -> None:
    """Answers the questions that files ask before they build."""
    major, minor = capability
    vars(torch.cuda).update(
        is_available=lambda: True,
        device_count=lambda: 1,
        current_device=lambda: 0,
        device=lambda _: nullcontext(),
        get_device_capability=lambda *_, **__: capability,
        get_device_properties=lambda *_, **__: SimpleNamespace(major=major, minor=minor),
    )


def guess_floats() -> None:
    """For the rest of the process, reading a float from a tensor that has no data gives a made-up one.

    Precompiling can then reach the kernels that follow. An integer could be a loop to unroll, so none is made up.
    """
    _for_good.enter_context(_GuessingFloats())


class _GuessingFloats(TorchFunctionMode):
    _guesses = 0

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in _READS and args[0].is_meta and args[0].is_floating_point() and self._guesses < _MOST_GUESSES:
            self._guesses += 1
            return _GUESS
        return func(*args, **(kwargs or {}))


class _AsGpu(TorchFunctionMode):
    def __init__(self, device: str) -> None:
        self._device = device

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        attribute = getattr(func, "__self__", None)
        if attribute is torch.Tensor.is_cuda:
            return True
        if attribute is torch.Tensor.device and self._device == "meta":  # the player's own code needs a CPU's true one
            return torch.device("cuda", 0)
        if func is torch.Tensor.cuda:
            return args[0].to(self._device)
        if func in _RECURRENT and self._device == "meta" and not kwargs and args[0].dim() == 3:
            return _by_one_step(func, *args)
        if is_moving(func):
            args = [self._redirected(argument) for argument in args]
        if kwargs and "device" in kwargs:
            kwargs = {**kwargs, "device": self._redirected(kwargs["device"])}
        return func(*args, **(kwargs or {}))

    def _redirected(self, value: object) -> object:
        return self._device if isinstance(value, str | torch.device) and str(value).startswith("cuda") else value


def _by_one_step(layers: Callable[..., Any], sequence: torch.Tensor, *settings: Any) -> tuple[torch.Tensor, ...]:
    """Gives recurrent layers' outputs, laid out as cuDNN's, from a run of one step.

    The meta device takes milliseconds over each step of each layer. A long sequence would use up the time for
    precompiling, and the kernels after it would be compiled while the GPU is held.
    """
    time = int(settings[-1])  # the last setting is `batch_first`, which makes time dimension 1
    first, *states = layers(sequence.narrow(time, 0, 1), *settings)
    output = first.new_empty(sequence.shape[time], sequence.shape[1 - time], first.shape[2])
    return output.transpose(0, time), *states
