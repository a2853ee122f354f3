"""One call's inputs, in a block of memory that is laid out as the player's is."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

import torch

from kerneljudge.contract.messages import Message
from kerneljudge.devices.layout import BufferSet, TensorSpec, is_dense
from kerneljudge.devices.tensors import Tensors, bits, bytes_of, dtype_name, first_byte, typed, unflatten
from kerneljudge.referee.chunks import widened
from kerneljudge.referee.flaws import UnsoundProblem

# This byte makes an ordinary number in every floating-point type, so that a stray read alone does no harm.
GUARD_PATTERN = 0x35


class Inputs:
    def __init__(self, record: BufferSet, memory: torch.Tensor) -> None:
        self.record, self.memory = record, memory

    @classmethod
    def blank(cls, record: BufferSet, device: str) -> Self:
        return cls(record, torch.empty(record.nbytes, dtype=torch.uint8, device=device))

    @cached_property
    def buffers(self) -> list[torch.Tensor]:
        """The inputs' buffers. Each has a storage of its own, as the tensors from `get_inputs` had."""
        storage, start = self.memory.untyped_storage(), first_byte(self.memory)
        return [
            bytes_of(storage[start + offset : start + offset + nbytes])
            for offset, nbytes in zip(self.record.offsets, self.record.buffers, strict=False)
        ]

    @cached_property
    def tensors(self) -> Tensors:
        return self.new_views()

    def new_views(self) -> Tensors:
        """Returns fresh views of the inputs, since a call may have reshaped the views that it was given."""
        return {spec.name: typed(self.buffers[spec.buffer], spec) for spec in self.record.tensors}

    def arguments(self) -> list[Any]:
        return list(unflatten(self.record.skeleton, iter(self.tensors.values())))

    def clone(self) -> Self:
        return type(self)(self.record, self.memory.clone())

    def fill(self, drawn: Tensors) -> None:
        if list(drawn) != list(self.tensors):
            raise UnsoundProblem("get_inputs() returns different numbers of tensors from one call to the next")
        for spec, source in zip(self.record.tensors, drawn.values(), strict=True):
            if source.shape != spec.shape or dtype_name(source) != spec.dtype:
                raise UnsoundProblem(
                    f"get_inputs() returns tensors of different shapes or types from one call to the next ({spec.name})"
                )
            if is_dense(spec.shape, spec.strides):
                bits(self.tensors[spec.name]).copy_(bits(source))
            elif source.stride() == spec.strides:
                span = bytes_of(source.untyped_storage())[first_byte(source) :][: spec.end - spec.start]
                self.buffers[spec.buffer][spec.start : spec.end].copy_(span)
            else:
                raise UnsoundProblem(f"get_inputs() gives {spec.name} different strides from one call to the next")

    def in_float64(self) -> Tensors:
        """Returns float64 copies of the inputs. Inputs of one type that share memory still share it."""
        buffers: dict[tuple[int, str], torch.Tensor] = {}
        tensors = {}
        for spec in self.record.tensors:
            if (key := (spec.buffer, spec.dtype)) not in buffers:
                buffers[key] = widened(self.elements(spec))
            tensor = buffers[key].as_strided(spec.shape, spec.strides, spec.start // spec.itemsize)
            tensors[spec.name] = tensor.detach().requires_grad_(spec.requires_grad)
        return tensors

    def elements(self, spec: TensorSpec) -> torch.Tensor:
        """Returns the whole of a tensor's buffer as a flat tensor of its type."""
        buffer = self.buffers[spec.buffer]
        return buffer[: len(buffer) // spec.itemsize * spec.itemsize].view(getattr(torch, spec.dtype))


class Guards:
    """Watches the memory beside the inputs and in their gaps, which a call must leave unchanged."""

    def __init__(self, record: BufferSet, fresh: torch.Tensor) -> None:
        self._record, self._fresh = record, fresh.fill_(GUARD_PATTERN).view(-1, record.nbytes)
        self._gaps = {
            buffer: gaps
            for buffer in range(len(record.buffers))
            if (gaps := _gaps_of(record, buffer, fresh.device)) is not None
        }

    def trespass(self, arena: torch.Tensor, calls: int) -> tuple[int, str] | None:
        """Returns the index of a call in the round that wrote to guarded memory, and a message that says where."""
        record, before = self._record, self._fresh[:calls]
        after = arena[: before.numel()].view_as(before)
        for start, end, gaps in self._ranges():
            if gaps is None and torch.equal(before[:, start:end], after[:, start:end]):
                continue
            written = before[:, start:end] != after[:, start:end]
            if gaps is not None and not written.logical_and_(gaps).any():
                continue
            call = int(written.any(1).to(torch.uint8).argmax())
            place = start + int(written[call].to(torch.uint8).argmax())
            nearest = min(record.tensors, key=lambda spec: self._distance(spec, place))
            return call, self._in_words(nearest, place)
        return None

    def _ranges(self) -> Iterator[tuple[int, int, torch.Tensor | None]]:
        record = self._record
        for buffer, nbytes in enumerate(record.buffers):
            yield record.offsets[buffer] + nbytes, record.offsets[buffer + 1], None
        yield 0, record.offsets[0], None
        for buffer, gaps in self._gaps.items():
            yield record.offsets[buffer], record.offsets[buffer] + len(gaps), gaps

    def _distance(self, spec: TensorSpec, place: int) -> int:
        place -= self._record.offsets[spec.buffer]
        return max(spec.start - place, place + 1 - spec.end, 0)

    def _in_words(self, spec: TensorSpec, place: int) -> str:
        place -= self._record.offsets[spec.buffer]
        if place < spec.start:
            code = "wrote_before_input"
        elif place >= spec.end:
            code = "wrote_past_input"
        else:
            code = "wrote_into_gap"
        offset = (place - spec.start) // spec.itemsize
        return Message(code, input=spec.name, offset=offset, shape=list(spec.shape), strides=list(spec.strides))


def _gaps_of(record: BufferSet, buffer: int, device: torch.device) -> torch.Tensor | None:
    """Returns a mask of the buffer's bytes that belong to no tensor, or None if there are none."""
    specs = [spec for spec in record.tensors if spec.buffer == buffer]
    if any(spec.nbytes == record.buffers[buffer] and is_dense(spec.shape, spec.strides) for spec in specs):
        return None
    gaps = torch.ones(record.buffers[buffer], dtype=torch.bool, device=device)
    for spec in specs:
        strides = [stride * spec.itemsize for stride in spec.strides]
        shape = [size if stride else min(size, 1) for size, stride in zip(spec.shape, strides, strict=True)]
        gaps.as_strided([*shape, spec.itemsize], [*strides, 1], spec.start).fill_(False)
    return gaps if gaps.any() else None
