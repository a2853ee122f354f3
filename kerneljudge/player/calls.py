"""Makes a round's calls, and tells the referee where their outputs lie."""

import ctypes
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any, NoReturn

import torch
from pydantic import BaseModel

from kerneljudge.contract.messages import Message
from kerneljudge.contract.phrases import Phrase
from kerneljudge.devices.interface import PlayerSide
from kerneljudge.devices.layout import OUTPUT_ALIGNMENT, TensorSpec, is_dense
from kerneljudge.devices.tensors import bits, dtype_name, flatten, outline, typed, unflatten
from kerneljudge.player.failures import wrong_answer
from kerneljudge.protocol import Attached, CopyWeights, Finished, Ready, Round, Style, Watch, WeightsCopied
from kerneljudge.sandbox import Channel


class Caller:
    def __init__(self, side: PlayerSide, referee: Channel, heap_library: str | None) -> None:
        self._side, self._referee, self._heap_library = side, referee, heap_library
        self._heap: Callable[[], AbstractContextManager[object]] = nullcontext
        if heap_library:
            start = ctypes.c_void_p(side.arena.data_ptr() + side.layout.heap_start)
            ctypes.CDLL(heap_library).heap_open(start, ctypes.c_size_t(side.layout.heap_bytes))
        self.renew_heap()
        self._window = cache(side.window)
        self._arena = range(side.arena.data_ptr(), side.arena.data_ptr() + side.layout.arena_bytes)
        self._copied_bytes = 0
        self._awake_until = 0.0

    def renew_heap(self) -> None:
        """So that what the reference left cached in the arena does not crowd the submission out of it."""
        if self._heap_library:
            self._heap = self._side.use_heap(self._heap_library)

    def serve_baseline(self, model: Callable[[], Any]) -> Round:
        """Plays the empty rounds and the reference's. Returns the submission's first."""
        self._referee.send(Attached())
        order: Round = self._next_order(Round)
        while order.is_baseline:
            self._play(model(), order)
            order = self._next_order(Round)
        return order

    def serve(
        self,
        model: Callable[..., Any],
        first: Round,
        with_weights: Callable[[int], Callable[..., Any] | None],
        watched: Callable[[Watch, Callable[..., Any]], Callable[..., Any]],
    ) -> NoReturn:
        """`with_weights` gives a new model with the reference's weights, or None if that would change nothing."""
        order: Round | CopyWeights = first
        while True:
            if isinstance(order, Round):
                self._play(watched(order.watch, model) if order.watch else model, order)
            else:
                renewed = with_weights(order.checksum)
                model = model if renewed is None else renewed
                self._referee.send(WeightsCopied(changed=renewed is not None))
            order = self._next_order(Round, CopyWeights)

    def _next_order(self, *kinds: type[BaseModel]) -> Any:
        """Spins for a while after a blocking round, since a core that has slept runs the next calls slowly."""
        while time.monotonic() < self._awake_until:
            if (order := self._referee.poll(*kinds)) is not None:
                return order
        return self._referee.receive(*kinds)

    def _say_ready(self) -> None:
        self._referee.send(Ready())

    def _play(self, model: Callable[..., Any], order: Round) -> None:
        inputs = [] if order.is_empty else [self._inputs(call) for call in range(order.calls)]
        outputs: list[object] = []  # held until the round ends, so that no call's memory is given to the next

        def make_calls() -> None:
            for call, arguments in enumerate(inputs):
                outputs.append(model(*arguments))
                self._deliver(call, outputs[-1])

        self._copied_bytes = 0
        if order.style is Style.CAPTURE_WARM_UP:
            self.renew_heap()  # PyTorch gives one stream none of the memory that it has cached for another
        with self._heap() if order.style.is_timed and not order.is_empty else nullcontext():
            self._perform(order, make_calls)
        lacked_memory = not order.style.is_timed and self._side.shortages() > 0
        self._referee.send(Finished(copied_bytes=self._copied_bytes, lacked_memory=lacked_memory))
        self._awake_until = time.monotonic() + self._side.awake_s if order.style is Style.BLOCKING else 0

    def _perform(self, order: Round, make_calls: Callable[[], None]) -> None:
        side, style, work = self._side, order.style, None if order.is_empty else make_calls
        with side.capturing_stream() if style in (Style.CAPTURE_WARM_UP, Style.CAPTURED) else nullcontext():
            if style is Style.CAPTURED:
                side.play_captured(order.number, work, self._say_ready)
            elif style is Style.QUEUED:
                side.play_queued(order.number, work, self._say_ready)
            elif style is Style.BLOCKING:
                side.play_blocking(order.number, make_calls, self._say_ready)
            else:
                side.play_untimed(order.number, make_calls, self._say_ready)

    def _inputs(self, call: int) -> Any:
        record = self._side.layout.inputs
        tensors = (
            self._tensor(record.offset(call, spec.buffer), record.buffers[spec.buffer], spec) for spec in record.tensors
        )
        return unflatten(record.skeleton, tensors)

    def _tensor(self, offset: int, buffer_bytes: int, spec: TensorSpec) -> torch.Tensor:
        return typed(self._window(offset, max(buffer_bytes, spec.itemsize)), spec)

    def _deliver(self, call: int, output: object) -> None:
        layout = self._side.layout
        for index, (spec, tensor) in enumerate(zip(layout.outputs.tensors, self._tensors_of(output), strict=True)):
            if not self._is_in_place(tensor):
                spill = self._tensor(layout.spill_start + layout.outputs.offset(call, index), spec.nbytes, spec)
                if spec.itemsize == 1:
                    bits(spill).copy_(bits(tensor))  # PyTorch cannot copy packed float4 on every device
                else:
                    spill.copy_(tensor)
                tensor = spill
                self._copied_bytes += spec.nbytes
            if spec.nbytes:
                row = (tensor.data_ptr() - self._arena.start, *tensor.stride())
                self._side.control.table[call, index, : len(row)] = row

    def _is_in_place(self, tensor: torch.Tensor) -> bool:
        """Whether the referee can take the tensor's bytes as they lie."""
        return (
            type(tensor) is torch.Tensor
            and (address := tensor.data_ptr()) in self._arena
            and address % OUTPUT_ALIGNMENT == 0
            and (tensor.is_contiguous() or is_dense(tuple(tensor.shape), tensor.stride()))
            and not (tensor.is_conj() or tensor.is_neg())
        )

    def _tensors_of(self, output: object) -> list[torch.Tensor]:
        """A courtesy to honest code. The referee reads the expected shape and dtype whatever is said here."""
        expected = self._side.layout.outputs
        if expected.skeleton is None:
            return []  # the reference only writes to its arguments, and a submission may return one of them too
        skeleton, found = flatten(output, "output")
        if skeleton != expected.skeleton and outline(skeleton) != outline(expected.skeleton):
            mine = _in_words(list(found), skeleton)
            theirs = _in_words([spec.name for spec in expected.tensors], expected.skeleton)
            raise wrong_answer(Message("wrong_structure", returned=mine[:1000], wanted=theirs[:1000]))
        tensors = [found[spec.name] for spec in expected.tensors]
        for spec, tensor in zip(expected.tensors, tensors, strict=True):
            if tensor.shape != spec.shape:
                shapes = {"shape": list(tensor.shape), "expected": list(spec.shape)}
                raise wrong_answer(Message("wrong_shape", output=spec.name, **shapes))
            if dtype_name(tensor) != spec.dtype:
                raise wrong_answer(
                    Message("wrong_dtype", output=spec.name, dtype=dtype_name(tensor), expected=spec.dtype)
                )
        return tensors


def _in_words(names: list[str], skeleton: object) -> str:
    if not names:
        return "None" if skeleton is None else Phrase("no tensor")
    return Phrase("one tensor") if names == ["output"] else f"tensors at {', '.join(names)}"
