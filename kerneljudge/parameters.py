"""Works out what a bare CUDA or C++ function takes, the same way for a problem's page and for a call. Needs torch."""

import inspect
import re
from collections.abc import Collection, Iterator, Sequence
from types import ModuleType
from typing import Any, Literal, NamedTuple

import torch

from kerneljudge.contract.phrases import Phrase
from kerneljudge.contract.signature import C_TYPES, FUNCTION, MAX_PARAMETERS, Parameter, Signature
from kerneljudge.devices.layout import BufferSet
from kerneljudge.devices.tensors import dtype_name, flatten
from kerneljudge.protocol import Task
from kerneljudge.weights import all_weights

_NUMBER_TYPES = {bool: "bool", int: "int64", float: "float64"}
# These reserved words of C++ and CUDA are likely to be used as names in Python.
_RESERVED = {FUNCTION, "auto", "bool", "char", "const", "default", "double", "float", "int", "long", "new", "short"}
_RESERVED |= {"signed", "static", "switch", "template", "this", "union", "operator", "register", "case", "linux"}


class NoSignature(Exception):
    """The problem cannot be solved by a bare function. The message says why."""


class Arguments(NamedTuple):
    """A bare function's signature, and those of its arguments that are the same in every call."""

    signature: Signature
    weights: list[torch.Tensor]
    sizes: list[float]


def arguments_of(
    task: Task, reference: ModuleType, model: Any, inputs: Sequence[Any], changed: Collection[str], outputs: BufferSet
) -> Arguments:
    """Works out a bare function's signature and fixed arguments. Raises `NoSignature`.

    `changed` names the inputs that the reference writes to, as `flatten` names them.
    """
    if task.manifest.backward:
        raise NoSignature(Phrase("It checks gradients, and a C function has no backward pass."))
    parameters: list[Parameter] = []

    def add(name: str, role: Literal["input", "weight", "output", "size"], dtype: str, **more: bool) -> None:
        if dtype not in C_TYPES:
            raise NoSignature(f"Its {role} {name[:100]} is of {dtype}, which has no C type here.")
        if len(parameters) == MAX_PARAMETERS:
            raise NoSignature(f"The function would have more than the limit of {MAX_PARAMETERS} parameters.")
        parameters.append(Parameter(name=_free_name(name, parameters), role=role, dtype=dtype, **more))

    written = [tensor for name, tensor in flatten(list(inputs), "input")[1].items() if name in changed]
    for name, given in zip(_input_names(reference, len(inputs)), inputs, strict=True):
        for value in leaves(given):
            if isinstance(value, torch.Tensor) and value.is_contiguous():
                add(name, "input", dtype_name(value), is_written=any(value is each for each in written))
            elif type(value) in _NUMBER_TYPES:
                add(name, "input", _NUMBER_TYPES[type(value)], is_pointer=False)
            else:
                raise NoSignature(f"Its input {name[:100]} is neither a contiguous tensor nor a number.")
    weights = all_weights(model)
    for name, weight in weights.items():
        add(name, "weight", dtype_name(weight))
    for index, spec in enumerate(outputs.tensors):
        stem = "out" if any(each.name == "y" for each in parameters) else "y"
        add(stem if len(outputs.tensors) == 1 else f"{stem}{index}", "output", spec.dtype, is_written=True)
    sizes = list(_sizes(task, reference))
    for name, size in sizes:
        is_count = type(size) is int and size >= 0
        add(name.lower(), "size", "size" if is_count else _NUMBER_TYPES[type(size)], is_pointer=False)
    return Arguments(Signature(parameters=tuple(parameters)), list(weights.values()), [size for _, size in sizes])


def leaves(value: Any) -> Iterator[Any]:
    """Yields the arguments for one input: the items of a list, a tuple or a dict in order, and nothing for None."""
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    elif value is not None:
        yield value


def _input_names(reference: ModuleType, count: int) -> list[str]:
    forward = getattr(reference.Model, "forward", None)
    names = inspect.getfullargspec(inspect.unwrap(forward)).args[1:] if forward else []
    return [*names, *(f"x{index}" for index in range(len(names), count))][:count]


def _sizes(task: Task, reference: ModuleType) -> Iterator[tuple[str, float]]:
    """Yields the numbers that the reference defines at its top level, in order. A tuple yields each of its numbers."""
    for name, value in vars(reference).items():
        if name.startswith("_") and name not in task.sizes:
            continue
        if type(value) in _NUMBER_TYPES:
            yield name, value
        elif isinstance(value, tuple | list) and all(type(each) in _NUMBER_TYPES for each in value):
            yield from ((f"{name}_{index}", each) for index, each in enumerate(value))
        elif name in task.sizes:
            raise NoSignature(f"A case sets {name[:100]}, which is not a number.")


def _free_name(name: str, earlier: Sequence[Parameter]) -> str:
    stem = re.sub(r"[^A-Za-z0-9_]|^(?=\d)", "_", name)[:90]
    taken = _RESERVED | {each.name for each in earlier}
    numbered = (f"{stem}_{number}" for number in range(2, MAX_PARAMETERS + 2))
    return stem if stem not in taken else next(each for each in numbered if each not in taken)
