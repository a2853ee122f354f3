"""Where things lie in the arena. The referee decides this before the submission is loaded."""

import math
from functools import cached_property
from itertools import accumulate

from pydantic import JsonValue

from kerneljudge.contract import Frozen

ALIGNMENT = 512  # what PyTorch's CUDA allocator gives, so kernels may rely on it
OUTPUT_ALIGNMENT = 16  # the snapshot moves words of this size


def aligned(size: int, to: int = ALIGNMENT) -> int:
    return -(-size // to) * to


class TensorSpec(Frozen):
    name: str
    dtype: str
    itemsize: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @cached_property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.itemsize


class Record(Frozen):
    """The tensors of one call's inputs, or of its outputs, end to end. `skeleton` is how they nest."""

    skeleton: JsonValue
    tensors: tuple[TensorSpec, ...]

    @cached_property
    def offsets(self) -> list[int]:
        """One for each tensor, and then the end."""
        return [0, *accumulate(aligned(max(tensor.nbytes, 1)) for tensor in self.tensors)]

    @property
    def nbytes(self) -> int:
        return self.offsets[-1]

    def offset(self, call: int, index: int) -> int:
        return call * self.nbytes + self.offsets[index]


class Layout(Frozen):
    """The arena holds the inputs of `max_calls` calls, a spill slot for each call's outputs, and the player's heap."""

    inputs: Record
    outputs: Record
    max_calls: int
    heap_bytes: int

    @property
    def spill_start(self) -> int:
        return self.max_calls * self.inputs.nbytes

    @property
    def heap_start(self) -> int:
        return self.spill_start + self.max_calls * self.outputs.nbytes

    @property
    def arena_bytes(self) -> int:
        return self.heap_start + self.heap_bytes

    @property
    def table_shape(self) -> tuple[int, int, int]:
        """For each call and output: its offset in the arena, then its strides."""
        most_dimensions = max(len(tensor.shape) for tensor in self.outputs.tensors)
        return self.max_calls, len(self.outputs.tensors), 1 + most_dimensions


def is_dense(shape: tuple[int, ...], strides: tuple[int, ...]) -> bool:
    """Whether the elements fill a block of memory exactly, in any order of dimensions."""
    if 0 in shape:
        return min(strides) >= 0
    expected = 1
    for stride, size in sorted((stride, size) for size, stride in zip(shape, strides, strict=True) if size != 1):
        if stride != expected:
            return False
        expected *= size
    return min(strides, default=0) >= 0
