"""The measures that a manifest may choose, and their floors. A measure is one function and one row of `MEASURES`."""

from collections.abc import Callable
from dataclasses import dataclass

import torch

from kerneljudge.contract import Measure, Precision
from kerneljudge.contract.phrases import Phrase
from kerneljudge.referee import chunks, formats
from kerneljudge.referee.compare import TINY, Distance, capped, unequal

FLOORS = {  # Each precision has a floor for measures of the whole tensor, and one for measures of its worst element.
    Precision.FP32: (3e-5, 1e-4),
    Precision.PYTORCH: (3e-5, 1e-4),
    Precision.TF32: (2e-3, 1e-2),
    Precision.FP16: (2e-3, 1e-2),
    Precision.BF16: (1e-2, 6e-2),
}
_PRECISION_OF = {torch.float16: Precision.FP16, torch.complex32: Precision.FP16, torch.bfloat16: Precision.BF16}
_NEAR_ZERO = 1e-6
_FEWEST_FLIPS, _LEAST_FLIPPED, _MOST_FLIPPED = 2.5, 0.02, 0.45


def floors(precision: Precision, dtype: torch.dtype) -> tuple[float, float]:
    """Returns the two floors. A 16-bit tensor gets those of its own type if the problem asks for more precision."""
    return max(FLOORS[precision], FLOORS[_PRECISION_OF.get(dtype, precision)])


def flips_floor(precision: Precision, dtype: torch.dtype, rms: float, count: int) -> float:
    """Returns the share of elements that an error of the allowed size would make round to a neighbouring value."""
    share = FLOORS[precision][0] * rms / formats.step_at(rms, dtype)
    return max(min(share, _MOST_FLIPPED), _LEAST_FLIPPED, _FEWEST_FLIPS / max(count, 1))


@dataclass(frozen=True)
class Pair:
    """An output and its expected value.

    `given` is the output as it came, and `got` is what is measured. For a coarse type, `got` is `given` with one step
    of error forgiven.
    """

    got: torch.Tensor
    want: torch.Tensor
    distance: Distance
    given: torch.Tensor


@dataclass(frozen=True)
class Kind:
    meaning: str
    # It returns the measure's value, and the flat index of the worst element.
    value: Callable[[Pair, Measure], tuple[float, int]]
    is_elementwise: bool
    is_absolute: bool = False


def _diff1(pair: Pair, _: Measure) -> tuple[float, int]:
    errors = sizes = 0.0
    for _start, (mine, theirs) in chunks.finite(pair.got, pair.want):
        errors += float((mine - theirs).abs().sum())
        sizes += float(theirs.abs().sum())
    return capped(errors / max(sizes, TINY)), pair.distance.worst_index


def _flips(pair: Pair, _: Measure) -> tuple[float, int]:
    found = unequal(pair.given, pair.want)
    return found.mismatches / max(pair.want.numel(), 1), found.mismatch_index


def _largest(pair: Pair, scale: Callable[[torch.Tensor], torch.Tensor | float]) -> tuple[float, int]:
    """Returns the largest |e - b| / scale(|b|) over the elements, with its flat index."""
    worst = (0.0, 0)
    for start, (mine, theirs) in chunks.finite(pair.got, pair.want):
        if len(mine):
            error = (mine - theirs).abs()
            value, index = torch.where(error == 0, 0, error / scale(theirs.abs())).max(dim=0)
            worst = max(worst, (capped(float(value)), start + int(index)))
    return worst


MEASURES = {
    "diff1": Kind(Phrase("relative L1 error"), _diff1, is_elementwise=False),
    "diff2": Kind(
        Phrase("relative L2 error"),
        lambda pair, _: (pair.distance.diff2, pair.distance.worst_index),
        is_elementwise=False,
    ),
    "worst": Kind(
        Phrase("largest relative error of one element"),
        lambda pair, _: (pair.distance.worst, pair.distance.worst_index),
        is_elementwise=True,
    ),
    "diff3": Kind(
        Phrase("largest error relative to the element's own size"),
        lambda pair, _: _largest(pair, lambda size: torch.where(size < _NEAR_ZERO, 1, size)),
        is_elementwise=True,
    ),
    "diff3_2": Kind(
        Phrase("largest absolute error"),
        lambda pair, _: _largest(pair, lambda _: 1),
        is_elementwise=True,
        is_absolute=True,
    ),
    "flips": Kind(Phrase("share of elements that round to another value"), _flips, is_elementwise=False),
    "allclose": Kind(
        Phrase("largest error over atol + rtol × |expected|"),
        lambda pair, rule: _largest(pair, lambda size: rule.atol + rule.rtol * size),
        is_elementwise=True,
    ),
}
