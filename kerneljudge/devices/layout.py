"""Where things lie in the arena. The referee decides this before the submission is loaded."""

import math
from functools import cached_property
from itertools import accumulate

from pydantic import JsonValue

from kerneljudge.contract import Frozen

ALIGNMENT = 512  # what PyTorch's CUDA allocator gives, so kernels may rely on it
OUTPUT_ALIGNMENT = 16  # the snapshot moves words of this size
GUARD_BYTES = 4096  # on either side of each buffer of inputs, where no call may write


def aligned(size: int, to: int = ALIGNMENT) -> int:
    return -(-size // to) * to


class TensorSpec(Frozen):
    name: str
    dtype: str
    itemsize: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    buffer: int  # which of its record's buffers it lies in
    start: int = 0  # its first byte, in that buffer
    requires_grad: bool = False

    @cached_property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.itemsize

    @cached_property
    def end(self) -> int:
        """The byte after its last. It is further than `nbytes` from the start with gaps, and nearer with repeats."""
        last = sum((size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True))
        return self.start + (last + 1) * self.itemsize if self.nbytes else self.start


class BufferSet(Frozen):
    """The buffers of one call's inputs, or of its outputs, end to end. `skeleton` is how their tensors nest."""

    skeleton: JsonValue
    tensors: tuple[TensorSpec, ...]
    buffers: tuple[int, ...]  # the size of each, in bytes
    guard_bytes: int = 0

    @cached_property
    def offsets(self) -> list[int]:
        """One for each buffer, and then the end."""
        rooms = (aligned(max(nbytes, 1)) + self.guard_bytes for nbytes in self.buffers)
        return list(accumulate(rooms, initial=self.guard_bytes))

    @property
    def nbytes(self) -> int:
        return self.offsets[-1]

    def offset(self, call: int, buffer: int) -> int:
        return call * self.nbytes + self.offsets[buffer]

    def data_bytes(self, buffer: int) -> int:
        """What its tensors take up, without gaps and repeats."""
        sizes = (min(spec.nbytes, spec.end - spec.start) for spec in self.tensors if spec.buffer == buffer)
        return min(sum(sizes), self.buffers[buffer])


class Layout(Frozen):
    """The arena holds the inputs of `max_calls` calls, a spill slot for each call's outputs, and the player's heap."""

    inputs: BufferSet
    outputs: BufferSet
    changed: tuple[str, ...]  # the inputs that the reference writes to, which are outputs too
    max_calls: int
    heap_bytes: int

    @cached_property
    def changed_buffers(self) -> list[int]:
        return sorted({spec.buffer for spec in self.inputs.tensors if spec.name in self.changed})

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
        most_dimensions = max((len(tensor.shape) for tensor in self.outputs.tensors), default=0)
        return self.max_calls, max(len(self.outputs.tensors), 1), 1 + most_dimensions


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
