"""The problem's own code, as the referee runs it: its inputs, its model, that model in float64, and its `check`."""

import copy
import secrets
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from typing import Any

import torch

from kerneljudge import backward
from kerneljudge.devices.tensors import (
    Named,
    Tensors,
    UnsupportedValue,
    describe_inputs,
    describe_outputs,
    flatten,
    same_bits,
    unflatten,
)
from kerneljudge.protocol import Task
from kerneljudge.referee import formats
from kerneljudge.referee.families import Drawing, Variation, family_of
from kerneljudge.referee.flaws import UnsoundProblem
from kerneljudge.referee.inputs import Inputs
from kerneljudge.referee.lineage import DrawLineage, RoundingLineage
from kerneljudge.referee.oracle import widen
from kerneljudge.reference import load_reference, make_reference, seed_everything, weight_variation
from kerneljudge.weights import weights_checksum


class Models:
    """Runs the problem's code. A call's *results* are the tensors that it returns and the inputs that it changes."""

    def __init__(self, task: Task) -> None:
        self.task, self._device, self._manifest = task, task.device.value, task.manifest
        self._module = load_reference(task)
        if self._manifest.own_check and not callable(getattr(self._module, "check", None)):
            raise UnsoundProblem("the manifest sets own_check, and the reference does not define check")
        variation = weight_variation(task)
        self._unused = make_reference(self._module, task, variation)
        self.constants = tuple(variation.varied) if variation else ()

    def study(self) -> None:
        """Learns the shapes and types of the inputs and the results from one call.

        Call it before drawing or running.
        """
        try:
            self._study_call(self._study_inputs())
        except UnsupportedValue as error:
            raise UnsoundProblem(str(error).rstrip(".")) from None

    def evaluate(self, formula: str) -> float:
        """Evaluates a formula from the manifest, with the reference's sizes as its variables."""
        try:
            value = float(eval(formula, dict(vars(self._module))))
        except Exception as error:
            raise UnsoundProblem(f"the manifest's count {formula!r} cannot be worked out: {error}") from None
        if not 0 < value < 1e30:
            raise UnsoundProblem(f"the manifest's count {formula!r} comes to {value:g}")
        return value

    @cached_property
    def weights_checksum(self) -> int:
        return weights_checksum(self._unused)

    def new_reference(self) -> torch.nn.Module:
        model: torch.nn.Module = copy.deepcopy(self._unused)
        return model

    def new_oracle(self) -> torch.nn.Module:
        return widen(self.new_reference())

    def with_constant_weights(self) -> Any:
        """Returns a reference whose weights are as its constructor leaves them, with none varied."""
        return make_reference(self._module, self.task, None)

    def draw(self, variation: Variation | None = None, into: Inputs | None = None) -> Inputs:
        """Draws a call's inputs. Inputs that are not tensors keep the values of the first draw."""
        function = variation.name if variation and not family_of(variation) else "get_inputs"
        is_watched = variation is not None or self._leaves_memory_empty
        arguments = self._generate(function, Drawing(variation, self.free_draws) if is_watched else nullcontext())
        if self._manifest.backward:
            arguments.append(Named({name: torch.randn_like(each) for name, each in self._upstream.items()}))
        inputs = into or Inputs.blank(self.inputs, self._device)
        inputs.fill(flatten(arguments, "input")[1])
        return inputs

    def call(self, model: torch.nn.Module, arguments: list[Any]) -> object:
        if self._manifest.backward:
            return backward.forward_and_backward(model, backward.weights_of(model), *arguments)
        return model(*arguments)

    def run(self, model: torch.nn.Module, inputs: Inputs) -> Tensors:
        """Calls a model and returns its results, leaving `inputs` unchanged."""
        given = inputs.clone() if self._alters_inputs else inputs
        returned = self._returned(self.call(model, given.arguments()))
        return returned | self.changed_of(given.new_views()) if self.changed else returned

    def changed_of(self, inputs: Tensors) -> Tensors:
        return {name: inputs[name].detach() for name in self.changed}

    def compared(self, results: Tensors, inputs: Inputs) -> Tensors:
        """Returns the tensors to compare: the results themselves, or what the problem's `check` makes of them."""
        return self._checked(results, inputs.clone().tensors) if self._manifest.own_check else results

    def by_reference(self, model: torch.nn.Module, inputs: Inputs) -> Tensors:
        return self.compared(self.run(model, inputs), inputs)

    def by_oracle(self, oracle: torch.nn.Module, inputs: Inputs) -> Tensors:
        with _float64_by_default():
            given = inputs.in_float64()
            views = {name: tensor.detach() for name, tensor in given.items() if name in self.changed}
            results = self._returned(self.call(oracle, unflatten(self.inputs.skeleton, iter(given.values())))) | views
            return self._checked(results, inputs.in_float64()) if self._manifest.own_check else results

    def quantised(self, compared: Tensors) -> set[str]:
        """Returns the names of the compared tensors that are integers of one or two bytes, produced by rounding."""
        narrow = {name for name, each in compared.items() if formats.is_integer(each.dtype) and each.itemsize <= 2}
        if not narrow:
            return set()
        model, inputs = self.new_reference(), self.draw()
        with RoundingLineage() as lineage:
            found = self.by_reference(model, inputs)
        return {name for name in narrow if lineage.is_quantised(found[name])}

    def _study_inputs(self) -> Inputs:
        self._draws_on_device = True
        try:
            arguments = self._generate("get_inputs", lineage := DrawLineage())
        except torch.OutOfMemoryError:
            raise
        except (RuntimeError, TypeError):
            self._draws_on_device = False  # `get_inputs` may use NumPy or a CPU generator.
            arguments = self._generate("get_inputs", lineage := DrawLineage())
        self._leaves_memory_empty = lineage.leaves_memory_empty
        self.free_draws = lineage.free_draws_of(arguments)
        self.varied_inputs = {
            name for name, each in flatten(arguments, "input")[1].items() if lineage.free_draws_of(each)
        }
        if self._manifest.backward:
            backward.ask_for_gradients(arguments)
            arguments.append(self._study_backward(arguments))
        self.inputs = describe_inputs(arguments)
        del arguments
        return self.draw()

    def _study_backward(self, arguments: list[Any]) -> Named:
        inputs = Inputs.blank(describe_inputs(arguments), self._device)
        inputs.fill(flatten(arguments, "input")[1])
        with torch.enable_grad():
            self._upstream = backward.output_gradients(self.new_reference()(*inputs.arguments()))
        if not self._upstream:
            raise UnsoundProblem("the manifest sets backward, and no output has a gradient")
        return self._upstream

    def _study_call(self, inputs: Inputs) -> None:
        given = inputs.clone()
        before = {name: (tensor._version, tensor.shape, tensor.stride()) for name, tensor in given.tensors.items()}
        output = self.call(self.new_reference(), given.arguments())
        self.outputs = describe_outputs(output)
        after, changed = given.new_views(), []
        self._alters_inputs = False
        for name, tensor in given.tensors.items():
            is_reshaped = (tensor.shape, tensor.stride()) != before[name][1:]
            # Both tests are needed. A write of equal values only raises the version, and a write through `.data` only
            # changes the values.
            is_written = tensor._version != before[name][0] and not is_reshaped
            changed += [name] * (is_written or not same_bits(after[name], inputs.tensors[name]))
            self._alters_inputs |= is_reshaped or bool(changed)
        self.changed = tuple(changed)
        self.returned_inputs = {
            name: own
            for name, tensor in flatten(output, "output")[1].items()
            for own in changed
            if (tensor.data_ptr(), tensor.shape, tensor.stride()) == (after[own].data_ptr(), *before[own][1:])
        }
        self.results = (*self.outputs.tensors, *(spec for spec in self.inputs.tensors if spec.name in changed))

    def _generate(self, function: str, watcher: AbstractContextManager[object]) -> list[Any]:
        # The player sees the inputs, so one call's seed must not give away the next one's.
        seed_everything(secrets.randbits(63))
        with torch.device(self._device) if self._draws_on_device else nullcontext(), watcher:
            return list(getattr(self._module, function)())

    def _returned(self, output: object) -> Tensors:
        skeleton, tensors = flatten(output, "output")
        if [tensor.shape for tensor in tensors.values()] != [spec.shape for spec in self.outputs.tensors]:
            raise UnsoundProblem(
                "the shape of the output depends on the inputs' values, and shapes must not: pad it to a fixed size, "
                "and return the count beside it"
            )
        if skeleton != self.outputs.skeleton:
            raise UnsoundProblem("the reference returns a Python value that depends on the inputs: make it a tensor")
        return {name: tensor.detach().to(self._device) for name, tensor in tensors.items()}

    def _checked(self, results: Tensors, inputs: Tensors) -> Tensors:
        """Replaces what `forward` returned by what `check` makes of it. Gradients and other changed inputs are kept."""
        for name, own in self.returned_inputs.items():
            if not same_bits(results[name], results[own]):
                raise ValueError(f"{name} differs from {own}, which the reference changes in place and returns")
        output = unflatten(self.outputs.skeleton, (results[spec.name] for spec in self.outputs.tensors))
        arguments = unflatten(self.inputs.skeleton, iter(inputs.values()))
        if self._manifest.backward:
            output, arguments = output["output"], arguments[:-1]
        spoken_for = {*flatten(output, "output")[1], *self.returned_inputs.values()}
        made = flatten(self._module.check(output, *arguments), "check")[1]
        rest = {name: tensor for name, tensor in results.items() if name not in spoken_for}
        return {name: tensor.detach().to(self._device) for name, tensor in made.items()} | rest


@contextmanager
def _float64_by_default() -> Iterator[None]:
    usual = torch.get_default_dtype()
    torch.set_default_dtype(torch.float64)
    try:
        yield
    finally:
        torch.set_default_dtype(usual)
