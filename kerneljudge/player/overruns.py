"""Looks for writes past the end of an output, and for parts of it that are never written, in a model's first call.

PyTorch packs tensors end to end, so nothing tells such a write from a neighbour's. For this call each new tensor of an
output's size is given a tail, filled with a pattern. If the tensor is uninitialised it is filled too, since fresh
memory holds zeros, which can be the right answer by luck. This finds mistakes: a submission could switch it off.
"""

from collections.abc import Callable
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import torch

from kerneljudge.contract.messages import Message
from kerneljudge.devices.layout import BufferSet
from kerneljudge.devices.tensors import bytes_of, flatten
from kerneljudge.dispatch import OperatorWatcher, leaves_empty, tensors_in
from kerneljudge.languages.host import Host
from kerneljudge.player.failures import wrong_answer

_TAIL_BYTES = 1 << 20
_PATTERN = 0x2B  # a small, ordinary number in each floating-point type, and not what lies beside the inputs
_UNWRITTEN = 0x55  # a large but finite number in each type


def watched_for_overruns(model: Callable[..., Any], outputs: BufferSet, host: Host) -> Callable[..., Any]:
    """Returns the model as it is, if watching its operators would change how it runs afterwards."""
    may_watch = all(language.allows_watching_operators() for language in host.languages.values())
    return partial(_call, model, outputs) if may_watch else model


def _call(model: Callable[..., Any], outputs: BufferSet, *arguments: object) -> object:
    with _Tails({spec.nbytes for spec in outputs.tensors if spec.nbytes}) as tails:
        output = model(*arguments)
    for name, tensor in flatten(output, "output")[1].items():
        if type(tensor) is torch.Tensor and (written := tails.written(tensor)):
            count, size = tensor.numel(), tensor.itemsize
            first, last = (count + offset // size for offset in written)
            raise wrong_answer(Message("wrote_past_output", output=name[:1000], total=count, first=first, last=last))
    return output


class _Tails(OperatorWatcher):
    def __init__(self, sizes: set[int]) -> None:
        super().__init__()
        self._sizes = sizes
        self._ends: WeakKeyDictionary[torch.UntypedStorage, int] = WeakKeyDictionary()

    def after(self, operator: Any, args: Any, kwargs: dict[str, Any], result: Any) -> None:
        for tensor in tensors_in(result):
            storage = tensor.untyped_storage()
            if (end := storage.nbytes()) not in self._sizes or not storage.resizable() or tensor.is_meta:
                continue
            is_new = all(storage is not each.untyped_storage() for each in tensors_in(args, kwargs))
            if is_new and not (tensor.is_cuda and torch.cuda.is_current_stream_capturing()):
                storage.resize_(end + _TAIL_BYTES)
                bytes_of(storage)[end:].fill_(_PATTERN)
                if leaves_empty(operator):
                    bytes_of(storage)[:end].fill_(_UNWRITTEN)
                if tensor.is_cuda:
                    torch.cuda.synchronize()  # the kernel may be on another stream
                self._ends[storage] = end

    def written(self, tensor: torch.Tensor) -> tuple[int, int] | None:
        """The first and the last byte of its tail that were written to."""
        storage = tensor.untyped_storage()
        if (end := self._ends.get(storage)) is None or storage.nbytes() != end + _TAIL_BYTES:
            return None
        if tensor.is_cuda:
            torch.cuda.synchronize()  # the kernel may be on another stream
        places = (bytes_of(storage)[end:].cpu().numpy() != _PATTERN).nonzero()[0]
        return (int(places[0]), int(places[-1])) if len(places) else None
