"""Between nests of tensors and the flat records of a layout."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from pydantic import JsonValue

from kerneljudge.devices.layout import Record, TensorSpec

_TENSOR: JsonValue = {"kind": "tensor"}


def flatten(nest: object, name: str) -> tuple[JsonValue, dict[str, torch.Tensor]]:
    """The skeleton of a nest of tuples, lists and dicts, and its tensors by name, such as `output[1]`."""
    tensors: dict[str, torch.Tensor] = {}
    return _visit(nest, name, tensors), tensors


# Not a closure: a recursive one is a reference cycle, which would keep a round's outputs alive into later rounds.
def _visit(node: object, path: str, found: dict[str, torch.Tensor]) -> JsonValue:
    if isinstance(node, torch.Tensor):
        found[path] = node
        return _TENSOR
    if isinstance(node, tuple | list):
        return [_visit(child, f"{path}[{index}]", found) for index, child in enumerate(node)]
    if isinstance(node, Mapping):
        return {"kind": "dict", "items": {key: _visit(node[key], f"{path}[{key!r}]", found) for key in sorted(node)}}
    if node is None or isinstance(node, bool | int | str):
        return node
    if isinstance(node, float):
        return {"kind": "float", "hex": node.hex()}  # JSON has no infinity
    raise TypeError(f"{path} is of type {type(node).__name__}, where a tensor was expected")


def unflatten(skeleton: Any, tensors: Iterator[torch.Tensor]) -> Any:
    match skeleton:
        case list():
            return [unflatten(child, tensors) for child in skeleton]
        case {"kind": "tensor"}:
            return next(tensors)
        case {"kind": "dict", "items": items}:
            return {key: unflatten(child, tensors) for key, child in items.items()}
        case {"kind": "float", "hex": text}:
            return float.fromhex(text)
    return skeleton


def describe(nest: object, name: str) -> Record:
    skeleton, tensors = flatten(nest, name)
    specs = [
        TensorSpec(
            name=path,
            dtype=dtype_name(tensor),
            itemsize=tensor.itemsize,
            shape=tuple(tensor.shape),
            strides=torch.empty_like(tensor, device="meta").stride(),  # its own if it is dense, else dense ones
        )
        for path, tensor in tensors.items()
    ]
    return Record(skeleton=skeleton, tensors=tuple(specs))


def dtype_name(tensor: torch.Tensor) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def typed(memory: torch.Tensor, spec: TensorSpec, strides: Sequence[int] | None = None) -> torch.Tensor:
    """The start of `memory`, a tensor of bytes, as the tensor that `spec` describes."""
    elements = memory[: spec.nbytes].view(getattr(torch, spec.dtype))
    return elements.as_strided(spec.shape, spec.strides if strides is None else strides)
