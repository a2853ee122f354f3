"""Walks tensors of any size and strides in pieces, so that a comparison takes bounded memory."""

import math
from collections.abc import Iterator

import torch

_CHUNK = 1 << 26  # A piece has at most this many elements.


def blocks(*tensors: torch.Tensor) -> Iterator[tuple[int, list[torch.Tensor]]]:
    """Yields matching views of tensors of one shape, in row-major order, with the flat index at which each starts."""
    shape = tensors[0].shape
    if math.prod(shape) <= _CHUNK:
        yield 0, list(tensors)
        return
    row = math.prod(shape[1:])
    step = max(_CHUNK // row, 1)
    for first in range(0, shape[0], step):
        parts = [tensor[first : first + step] if step > 1 else tensor[first] for tensor in tensors]
        for start, block in blocks(*parts):
            yield first * row + start, block


def flat(*tensors: torch.Tensor) -> Iterator[tuple[int, list[torch.Tensor]]]:
    for start, block in blocks(*tensors):
        yield start, [part.reshape(-1) for part in block]


def finite(*tensors: torch.Tensor) -> Iterator[tuple[int, list[torch.Tensor]]]:
    """Yields widened copies of the pieces, with zeros wherever any of the tensors is not finite."""
    for start, block in flat(*tensors):
        parts = [widened(part) for part in block]
        skipped = ~torch.stack([part.isfinite() for part in parts]).all(0)
        yield start, [part.masked_fill_(skipped, 0) for part in parts]


def sample(count: int, *tensors: torch.Tensor) -> list[torch.Tensor]:
    """Returns about `count` elements from across the first piece of each tensor, copied to the host."""
    _, piece = next(flat(*tensors))
    step = len(piece[0]) // count | 1  # The step is odd, so that the sample does not stay in one column.
    return [part[::step].cpu() for part in piece]


def is_inexact(tensor: torch.Tensor) -> bool:
    return tensor.is_floating_point() or tensor.is_complex()


def widened(tensor: torch.Tensor) -> torch.Tensor:
    """Returns a copy in float64 or complex128.

    Integers and one-byte floats, which operators may need, keep their type.
    """
    if not is_inexact(tensor) or tensor.itemsize == 1:
        return tensor.clone()
    return tensor.to(torch.complex128 if tensor.is_complex() else torch.float64, copy=True)
