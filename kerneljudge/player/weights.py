"""Copies the reference's weights into a submission that made its own differently."""

from collections import defaultdict
from collections.abc import Callable, Hashable

import torch

_Named = dict[str, torch.Tensor]


def copy_weights(reference: object, model: object) -> int:
    """Returns how many of the model's tensors that changed."""
    changed = 0
    for source, target in _match(_weights(reference), _weights(model)):
        source = source.reshape(target.shape).to(target)
        if not torch.equal(source, target):
            target.data.copy_(source)
            changed += 1
    return changed


def _weights(model: object) -> _Named:
    if not isinstance(model, torch.nn.Module):
        return {}
    plain = {
        f"{path}.{name}".lstrip("."): value
        for path, module in model.named_modules()
        for name, value in vars(module).items()
        if isinstance(value, torch.Tensor)
    }
    return {**dict(model.named_parameters()), **dict(model.named_buffers()), **plain}


def _match(sources: _Named, targets: _Named) -> list[tuple[torch.Tensor, torch.Tensor]]:
    """By name, and then by shape. Several of one shape pair off in order, if both models have as many."""
    keys: list[Callable[[str, torch.Tensor], Hashable]] = [
        lambda name, tensor: (name, _shape(tensor)),
        lambda name, tensor: (name.replace("_", "."), _shape(tensor)),  # conv.weight as conv_weight
        lambda _, tensor: (isinstance(tensor, torch.nn.Parameter), _shape(tensor)),
        lambda _, tensor: _shape(tensor),
    ]
    pairs = []
    for key in keys:
        theirs, mine = _grouped(sources, key), _grouped(targets, key)
        for group, names in theirs.items():
            if len(names) == len(mine[group]):
                pairs += [(sources.pop(a), targets.pop(b)) for a, b in zip(names, mine[group], strict=True)]
    return pairs


def _grouped(tensors: _Named, key: Callable[[str, torch.Tensor], Hashable]) -> defaultdict[Hashable, list[str]]:
    groups = defaultdict(list)
    for name, tensor in tensors.items():
        groups[key(name, tensor)].append(name)
    return groups


def _shape(tensor: torch.Tensor) -> tuple[int, ...]:
    return tuple(size for size in tensor.shape if size != 1)
