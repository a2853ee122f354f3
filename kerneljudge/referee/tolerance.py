"""Limits that come from the problem: from how far its reference is from a float64 run of itself."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from kerneljudge.contract import Check, Precision
from kerneljudge.referee import compare

_MARGIN = 10
_FLOORS = {  # diff2, worst
    Precision.FP32: (3e-5, 1e-4),
    Precision.TF32: (2e-3, 1e-2),
    Precision.FP16: (2e-3, 1e-2),
    Precision.BF16: (1e-2, 6e-2),
}
UNSOUND_DIFF2 = 0.1
_MEANINGS = {"diff2": "relative L2 error", "worst": "largest relative error of one element"}


@dataclass(frozen=True)
class Tolerance:
    """For one output tensor."""

    name: str
    precision: Precision
    rms: float
    own_diff2: float
    own_worst: float

    @classmethod
    def derive(cls, name: str, precision: Precision, pairs: Sequence[tuple[torch.Tensor, torch.Tensor]]) -> Self:
        """From (reference, oracle) outputs, pooled over the calls that they come from."""
        rms = _quadratic_mean([compare.rms(oracle) for _, oracle in pairs])
        errors = [compare.quick_distance(reference, oracle, rms) for reference, oracle in pairs]
        own_diff2 = _quadratic_mean([error.diff2 for error in errors])
        return cls(name, precision, rms, own_diff2, max(error.worst for error in errors))

    def limits(self, *, against_oracle: bool) -> tuple[float, float]:
        """Against the reference in place of the oracle, they are wider by the reference's own error."""
        diff2_floor, worst_floor = _FLOORS[self.precision]
        slack = 0 if against_oracle else 1
        return (
            max(_MARGIN * self.own_diff2, diff2_floor) + slack * self.own_diff2,
            max(_MARGIN * self.own_worst, worst_floor) + slack * self.own_worst,
        )

    def judge(self, got: torch.Tensor, want: torch.Tensor, *, against_oracle: bool) -> tuple[list[Check], str | None]:
        """The measures, and what is wrong if anything is."""
        diff2_limit, worst_limit = self.limits(against_oracle=against_oracle)
        found = compare.quick_distance(got, want, self.rms)
        if found.diff2 > diff2_limit or found.worst > worst_limit:
            found = compare.distance(got, want, self.rms)
        checks = []
        if compare.is_inexact(want):
            checks.append(Check(output=self.name, measure="diff2", value=found.diff2, limit=diff2_limit))
            checks.append(Check(output=self.name, measure="worst", value=found.worst, limit=worst_limit))
        if found.mismatches or not checks:
            checks.append(Check(output=self.name, measure="mismatches", value=found.mismatches, limit=0))
        if found.mismatches:
            what = "NaN or infinite on one side only" if compare.is_inexact(want) else "different"
            return checks, (
                f"{found.mismatches:,} of the {want.numel():,} elements of {self.name} are {what} (mismatches; the "
                f"limit is 0). The first is {self._element(got, want, found.mismatch_index)}."
            )
        failed = next((check for check in checks if not check.passed), None)
        if failed is None:
            return checks, None
        return checks, (
            f"the {_MEANINGS[failed.measure]} of {self.name} ({failed.measure}) is {failed.value:.3g}, over the limit "
            f"of {failed.limit:.3g}. The worst element is {self._element(got, want, found.worst_index)}."
            f"{self._hint(found)}"
        )

    def _element(self, got: torch.Tensor, want: torch.Tensor, flat_index: int) -> str:
        index = tuple(map(int, np.unravel_index(flat_index, want.shape))) if want.dim() else ()
        form = ".7g" if compare.is_inexact(want) else ""
        return f"{list(index)}: got {got[index].item():{form}}, expected {want[index].item():{form}}"

    def _hint(self, found: compare.Distance) -> str:
        diff2_floor, worst_floor = _FLOORS[Precision.TF32]
        if self.precision is Precision.FP32 and 1e-4 < found.diff2 <= diff2_floor and found.worst <= worst_floor:
            return (
                " That is a near miss. One cause is TF32 or half precision, where this problem asks for float32: "
                'Triton\'s tl.dot uses TF32 unless it is given input_precision="ieee".'
            )
        return ""


def _quadratic_mean(values: Sequence[float]) -> float:
    return math.hypot(*values) / math.sqrt(len(values))
