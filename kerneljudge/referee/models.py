"""The problem's own code, as the referee runs it: its inputs, its model, that model in float64, and its `check`."""

import copy
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch

from kerneljudge.devices.tensors import describe, flatten, unflatten
from kerneljudge.protocol import Task
from kerneljudge.referee.chunks import widened
from kerneljudge.referee.oracle import widen
from kerneljudge.reference import construct, init_inputs, load_reference, seed_everything

Tensors = dict[str, torch.Tensor]


class UnsoundProblem(Exception):
    """The reference runs, but nothing can be judged against it."""


class NoisyProblem(UnsoundProblem):
    pass


class Models:
    def __init__(self, task: Task) -> None:
        self._device, self._has_check = task.device.value, task.manifest.own_check
        self._module = load_reference(task)
        if self._has_check and not callable(getattr(self._module, "check", None)):
            raise UnsoundProblem("the manifest sets own_check, and the reference does not define check")
        arguments = init_inputs(self._module, task, self._device)
        self._unused = construct(self._module.Model, arguments, task, self._device)
        self._draws_on_device = True
        self.inputs = describe(self._draw_nest(), "input")

    def evaluate(self, formula: str) -> float:
        """A manifest's arithmetic, on the reference's sizes."""
        try:
            value = float(eval(formula, dict(vars(self._module))))
        except Exception as error:
            raise UnsoundProblem(f"the manifest's count {formula!r} cannot be worked out: {error}") from None
        if not 0 < value < 1e30:
            raise UnsoundProblem(f"the manifest's count {formula!r} comes to {value:g}")
        return value

    def new_reference(self) -> torch.nn.Module:
        model: torch.nn.Module = copy.deepcopy(self._unused)
        return model

    def new_oracle(self) -> torch.nn.Module:
        return widen(self.new_reference())

    def draw(self) -> list[torch.Tensor]:
        """The tensors of one call. Inputs that are not tensors keep the values of the first draw."""
        tensors = list(flatten(self._draw_nest(), "input")[1].values())
        if [tuple(tensor.shape) for tensor in tensors] != [spec.shape for spec in self.inputs.tensors]:
            raise UnsoundProblem("get_inputs() returns tensors of different shapes from one call to the next")
        return [tensor.to(self._device) for tensor in tensors]

    def call(self, model: torch.nn.Module, inputs: Sequence[torch.Tensor]) -> object:
        return model(*unflatten(self.inputs.skeleton, iter(inputs)))

    def outputs(self, inputs: Sequence[torch.Tensor], model: torch.nn.Module | None = None) -> list[torch.Tensor]:
        """Of a new reference by default. The inputs are left as they are."""
        output = self.call(self.new_reference() if model is None else model, [tensor.clone() for tensor in inputs])
        return [tensor.to(self._device) for tensor in flatten(output, "output")[1].values()]

    def compared(self, output: object, inputs: Sequence[torch.Tensor]) -> Tensors:
        """The tensors to compare: the output's own, or those that the problem's `check` makes of them."""
        if self._has_check:
            output = self._module.check(output, *unflatten(self.inputs.skeleton, iter(inputs)))
        tensors = flatten(output, "check" if self._has_check else "output")[1]
        return {name: tensor.to(self._device) for name, tensor in tensors.items()}

    def by_oracle(self, oracle: torch.nn.Module, inputs: Sequence[torch.Tensor]) -> Tensors:
        with _float64_by_default():
            output = self.call(oracle, [widened(tensor) for tensor in inputs])
            return self.compared(output, [widened(tensor) for tensor in inputs] if self._has_check else inputs)

    def _draw_nest(self) -> list[Any]:
        seed_everything(secrets.randbits(63))  # the player sees inputs, so one call's seed must not give away the next
        if self._draws_on_device:
            try:
                with torch.device(self._device):
                    return list(self._module.get_inputs())
            except torch.OutOfMemoryError:
                raise
            except (RuntimeError, TypeError):
                self._draws_on_device = False  # it goes through NumPy, say, or a CPU generator
        return list(self._module.get_inputs())


@contextmanager
def _float64_by_default() -> Iterator[None]:
    usual = torch.get_default_dtype()
    torch.set_default_dtype(torch.float64)
    try:
        yield
    finally:
        torch.set_default_dtype(usual)
