"""How much work one call is."""

import math
from contextlib import suppress
from typing import Any

from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import flop_registry

from kerneljudge.contract import Manifest
from kerneljudge.devices.layout import Record
from kerneljudge.protocol import Work
from kerneljudge.referee.models import Models


class Tally(TorchDispatchMode):
    """Operations by PyTorch's own formulas, which cover matrix products, convolutions and attention."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.operations = self.largest_bytes = 0

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # that would import it, which takes seconds

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if formula := flop_registry.get(func._overloadpacket):
            self.operations += formula(*args, **(kwargs or {}), out_val=result)
        if not func.is_view:
            self.largest_bytes = max(self.largest_bytes, getattr(result, "nbytes", 0))
        return result


def count_work(models: Models, outputs: Record, manifest: Manifest) -> Work:
    moved_bytes = sum(spec.nbytes for record in (models.inputs, outputs) for spec in record.tensors)
    return Work(
        elements=sum(math.prod(spec.shape) for spec in models.inputs.tensors),
        bytes=models.evaluate(manifest.bytes) if manifest.bytes else moved_bytes,
        operations=models.evaluate(manifest.operations) if manifest.operations else _count_operations(models),
    )


def _count_operations(models: Models) -> int | None:
    with suppress(Exception):
        model, inputs = models.new_reference(), models.draw()
        with Tally() as tally:
            models.call(model, inputs)
        return int(tally.operations) or None
    return None
