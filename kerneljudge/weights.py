"""Finds a model's weights, and pairs a submission's with the reference's, to copy them in or name their gradients."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator

import torch

from kerneljudge.backward import NoGradient, weights_of
from kerneljudge.contract.messages import Message
from kerneljudge.devices.tensors import Tensors, bits, same_bits

_SUMMED_AT_ONCE = 1 << 22


def all_weights(model: object) -> dict[str, torch.Tensor]:
    """Returns a model's parameters, its buffers, and the tensors that it keeps as plain attributes."""
    if not isinstance(model, torch.nn.Module):
        return {}
    plain = {
        f"{path}.{name}".lstrip("."): value
        for path, module in model.named_modules()
        for name, value in vars(module).items()
        if isinstance(value, torch.Tensor)
    }
    return {**dict(model.named_parameters()), **dict(model.named_buffers()), **plain}


def weights_checksum(model: object) -> int:
    """Returns a number that two models share if they have the same weights under the same names."""
    sums = sorted((name, _sums(weight)) for name, weight in all_weights(model).items())
    return int.from_bytes(hashlib.blake2b(repr(sums).encode(), digest_size=7).digest())


def _sums(weight: torch.Tensor) -> list[int]:
    """Sums a tensor's bits where the tensor is, part by part. Each is multiplied by its place, so that order counts."""
    if torch.nn.parameter.is_lazy(weight) or weight.is_meta or weight.is_quantized or weight.layout != torch.strided:
        return []
    parts = bits(weight).reshape(-1).split(_SUMMED_AT_ONCE)
    return [int((part * torch.arange(1, len(part) + 1, device=part.device)).sum()) for part in parts]


def copy_weights(reference: object, model: object) -> int:
    """Copies the reference's weights into the model, and returns how many of its tensors changed."""
    changed = 0
    sources = all_weights(reference)
    for source, target in _differing(sources, _match(sources, all_weights(model))):
        target.data.copy_(source)
        changed += 1
    return changed


def has_weights_of(reference: object, model: object) -> bool:
    """Returns whether each of the model's weights has a counterpart in the reference, and equals it."""
    sources, targets = all_weights(reference), all_weights(model)
    pairs = _match(sources, targets)
    return len(pairs) == len(targets) and next(_differing(sources, pairs), None) is None


def counterparts(reference: object, model: object) -> Tensors:
    """The model's weights, under the names of the reference's whose gradients are checked."""
    wanted = weights_of(reference)
    found = _match(wanted, weights_of(model))
    if missing := [name for name in wanted if name not in found]:
        raise NoGradient(Message("no_parameter", weight=missing[0], shape=list(wanted[missing[0]].shape)))
    return {name: found[name] for name in wanted}


def _differing(sources: Tensors, pairs: Tensors) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    """Yields each source that differs from its target, in the target's shape and type, with that target."""
    for name, target in pairs.items():
        source = sources[name].reshape(target.shape).to(target)
        if not same_bits(source, target):
            yield source, target


def _match(sources: Tensors, targets: Tensors) -> Tensors:
    """The targets, under the sources' names. By name, then by value, and then by shape.

    Several that are alike pair off in order, if both models have as many.
    """
    keys: list[Callable[[str, torch.Tensor], Hashable]] = [
        lambda name, tensor: (name, _shape(tensor)),
        lambda name, tensor: (name.replace("_", "."), _shape(tensor)),  # conv.weight as conv_weight
        lambda _, tensor: (_first_values(tensor), _shape(tensor)),
        lambda _, tensor: (isinstance(tensor, torch.nn.Parameter), _shape(tensor)),
        lambda _, tensor: _shape(tensor),
    ]
    sources, targets = dict(sources), dict(targets)
    pairs = {}
    for key in keys:
        theirs, mine = _grouped(sources, key), _grouped(targets, key)
        for group, names in theirs.items():
            if len(names) == len(mine[group]):
                for source, target in zip(names, mine[group], strict=True):
                    pairs[source] = targets.pop(target)
                    del sources[source]
    return pairs


def _grouped(tensors: Tensors, key: Callable[[str, torch.Tensor], Hashable]) -> defaultdict[Hashable, list[str]]:
    groups = defaultdict(list)
    for name, tensor in tensors.items():
        groups[key(name, tensor)].append(name)
    return groups


def _first_values(tensor: torch.Tensor) -> tuple[int, ...]:
    return tuple(bits(tensor).reshape(-1)[:8].tolist())


def _shape(tensor: torch.Tensor) -> tuple[int, ...]:
    return tuple(size for size in tensor.shape if size != 1)
