"""Counts the elements, bytes and operations of one call."""

import math
from contextlib import suppress
from typing import Any

from torch.utils.flop_counter import flop_registry

from kerneljudge.contract import Manifest, Precision
from kerneljudge.dispatch import OperatorWatcher, name_of
from kerneljudge.protocol import CallWork
from kerneljudge.referee.models import Models


class Tally(OperatorWatcher):
    """Counts operations by PyTorch's own formulas, which cover matrix products, convolutions and attention."""

    def __init__(self) -> None:
        super().__init__()
        self.operations = self.largest_bytes = 0
        self.may_use_cudnn = False

    def after(self, operator: Any, args: Any, kwargs: dict[str, Any], result: Any) -> None:
        if formula := flop_registry.get(operator.overloadpacket):
            self.operations += formula(*args, **kwargs, out_val=result)
        if not operator.is_view:
            self.largest_bytes = max(self.largest_bytes, getattr(result, "nbytes", 0))
        self.may_use_cudnn |= name_of(operator) in ("convolution", "cudnn_rnn")


def count_work(models: Models, manifest: Manifest) -> CallWork:
    inputs, precision = models.inputs, manifest.precision
    read_bytes = sum(map(inputs.data_bytes, range(len(inputs.buffers))))
    written_bytes = sum(spec.nbytes for spec in models.results if spec.name not in models.returned_inputs)
    tally = _tally(models) if precision is Precision.PYTORCH or not manifest.operations else Tally()
    if precision is Precision.PYTORCH:
        precision = Precision.TF32 if tally.may_use_cudnn else Precision.FP32
    return CallWork(
        elements=sum(math.prod(spec.shape) for spec in inputs.tensors),
        bytes=models.evaluate(manifest.bytes) if manifest.bytes else read_bytes + written_bytes,
        operations=models.evaluate(manifest.operations) if manifest.operations else int(tally.operations) or None,
        precision=precision,
    )


def _tally(models: Models) -> Tally:
    """Counts one call of the reference. Returns an empty tally if the reference cannot be watched."""
    with suppress(Exception):
        model, inputs = models.new_reference(), models.draw()
        tally = Tally()
        with tally:
            models.call(model, inputs.arguments())
        return tally
    return Tally()
