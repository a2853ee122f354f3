"""Between nests of tensors and the flat records of a layout."""

from collections import namedtuple
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import torch
from pydantic import JsonValue

from kerneljudge.contract.messages import Message
from kerneljudge.devices.layout import ALIGNMENT, GUARD_BYTES, BufferSet, TensorSpec

Tensors = dict[str, torch.Tensor]

_TENSOR: JsonValue = {"kind": "tensor"}
_INTEGERS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


class Named(dict[str, Any]):
    """A part of a nest whose keys are the whole names of its tensors, such as `weight.grad`."""


class UnsupportedValue(TypeError):
    """A nest holds something that cannot be passed between the referee and the player."""


def flatten(nest: object, name: str) -> tuple[JsonValue, Tensors]:
    """The skeleton of a nest of tuples, lists and dicts, and its tensors by name, such as `output[1]`."""
    tensors: Tensors = {}
    return _visit(nest, name, tensors), tensors


# Not a closure: a recursive one is a reference cycle, which would keep a round's outputs alive into later rounds.
def _visit(node: object, path: str, found: Tensors) -> JsonValue:
    if isinstance(node, torch.Tensor):
        if node.layout is not torch.strided or node.is_nested or node.is_quantized:
            kind = "nested" if node.is_nested else "quantized" if node.is_quantized else "sparse"
            raise UnsupportedValue(Message("not_a_plain_tensor", output=path[:1000], layout=kind))
        found[path] = node
        return _TENSOR
    if isinstance(node, tuple | list):
        items = [_visit(child, f"{path}[{index}]", found) for index, child in enumerate(node)]
        if isinstance(node, list):
            return items
        return {"kind": "tuple", "items": items, "fields": list(getattr(node, "_fields", ()))}
    if isinstance(node, Named):
        return {"kind": "named", "items": [[key, _visit(child, key, found)] for key, child in node.items()]}
    if isinstance(node, Mapping):
        pairs: list[JsonValue] = [[key, _visit(child, f"{path}[{key!r}]", found)] for key, child in node.items()]
        return {"kind": "dict", "items": pairs}
    if node is None or isinstance(node, bool | int | str):
        return node
    if isinstance(node, float):
        return {"kind": "float", "hex": node.hex()}  # JSON has no infinity
    if isinstance(node, torch.dtype):
        return {"kind": "dtype", "name": str(node).removeprefix("torch.")}
    raise UnsupportedValue(Message("not_a_tensor", output=path[:1000], type=type(node).__name__[:200]))


def unflatten(skeleton: Any, tensors: Iterator[torch.Tensor]) -> Any:
    match skeleton:
        case list():
            return [unflatten(child, tensors) for child in skeleton]
        case {"kind": "tensor"}:
            return next(tensors)
        case {"kind": "tuple", "items": items, "fields": fields}:
            children = unflatten(items, tensors)
            return _named_tuple(*fields)(*children) if fields else tuple(children)
        case {"kind": "dict" | "named" as kind, "items": items}:
            return (Named if kind == "named" else dict)((key, unflatten(child, tensors)) for key, child in items)
        case {"kind": "float", "hex": text}:
            return float.fromhex(text)
        case {"kind": "dtype", "name": name}:
            return getattr(torch, name)
    return skeleton


@cache
def _named_tuple(*fields: str) -> Callable[..., Any]:
    return namedtuple("Fields", fields)


def outline(skeleton: Any) -> Any:
    """What two outputs must share. A list may stand for a tuple, and a dict's keys may come in any order."""
    match skeleton:
        case list(items) | {"kind": "tuple", "items": items}:
            return [outline(child) for child in items]
        case {"kind": "dict" | "named", "items": items}:
            return {"items": {key: outline(child) for key, child in items}}
    return skeleton


def describe_outputs(nest: object) -> BufferSet:
    """Each tensor has a buffer of its own, and no gaps."""
    skeleton, tensors = flatten(nest, "output")
    specs = [
        _spec(name, torch.empty_like(tensor, device="meta"), buffer, 0)  # its own strides if it is dense
        for buffer, (name, tensor) in enumerate(tensors.items())
    ]
    return BufferSet(skeleton=skeleton, tensors=tuple(specs), buffers=tuple(spec.nbytes for spec in specs))


def describe_inputs(nest: object) -> BufferSet:
    """Tensors that share memory share a buffer, and each keeps its strides and its alignment."""
    skeleton, tensors = flatten(nest, "input")
    sharing: dict[object, list[str]] = {}
    for name, tensor in tensors.items():
        key = (tensor.device, tensor.untyped_storage().data_ptr()) if tensor.numel() else name
        sharing.setdefault(key, []).append(name)
    specs: dict[str, TensorSpec] = {}
    buffers = []
    for buffer, names in enumerate(sharing.values()):
        base = min(first_byte(tensors[name]) for name in names) // ALIGNMENT * ALIGNMENT
        specs |= {name: _spec(name, tensors[name], buffer, first_byte(tensors[name]) - base) for name in names}
        buffers.append(max(specs[name].end for name in names))
    ordered = tuple(specs[name] for name in tensors)
    return BufferSet(skeleton=skeleton, tensors=ordered, buffers=tuple(buffers), guard_bytes=GUARD_BYTES)


def _spec(name: str, tensor: torch.Tensor, buffer: int, start: int) -> TensorSpec:
    return TensorSpec(
        name=name,
        dtype=dtype_name(tensor),
        itemsize=tensor.itemsize,
        shape=tuple(tensor.shape),
        strides=tensor.stride(),
        buffer=buffer,
        start=start,
        requires_grad=tensor.requires_grad,
    )


def first_byte(tensor: torch.Tensor) -> int:
    return int(tensor.storage_offset()) * tensor.itemsize if tensor.numel() else 0


def dtype_name(tensor: torch.Tensor) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def typed(buffer: torch.Tensor, spec: TensorSpec, strides: Sequence[int] | None = None) -> torch.Tensor:
    """The tensor that `spec` describes, in `buffer`, a tensor of bytes."""
    elements = buffer[spec.start : spec.end].view(getattr(torch, spec.dtype))
    tensor = elements.as_strided(spec.shape, spec.strides if strides is None else strides)
    return tensor.detach().requires_grad_() if spec.requires_grad else tensor


def bytes_of(storage: torch.UntypedStorage) -> torch.Tensor:
    return torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)


def bits(tensor: torch.Tensor) -> torch.Tensor:
    """The same memory as integers, which can be copied and compared whatever operators the type itself has."""
    tensor = tensor.detach().resolve_conj().resolve_neg()
    tensor = torch.view_as_real(tensor) if tensor.is_complex() else tensor
    return tensor.view(_INTEGERS[tensor.itemsize])


def same_bits(first: torch.Tensor, second: torch.Tensor) -> bool:
    return torch.equal(bits(first), bits(second))
