"""Tells an output that was rounded to its narrow type from one that was truncated.

Both are within a step of the expected one, and only the side on which they fall gives the second away.
"""

from dataclasses import dataclass

import torch

from kerneljudge.contract.phrases import Phrase
from kerneljudge.referee import chunks, formats

_SAMPLE = 1 << 13
_FEWEST = 32  # It takes this many errors on one side to rule out chance.
_LEANING_SHARE = 0.2  # Truncation moves half the elements, or fewer where many results are exact.
_ONE_SIDED = 0.95
_SCALED_RATIOS = (1.15, 1.8)  # A rounded scale factor gives a ratio of about 1.4, and truncation gives 1.


@dataclass(frozen=True)
class Lean:
    share: float = 0  # The excess of elements that are a step off on one side, as a share of all elements.
    is_truncation: bool = False  # Whether nearly all the errors are on that side, and no scale factor explains them.
    side: str = ""

    limit = _LEANING_SHARE

    @property
    def is_marked(self) -> bool:
        return self.share > self.limit


def lean(got: torch.Tensor, want: torch.Tensor, dtype: torch.dtype) -> Lean:
    """Measures how one-sided the errors are, on a sample. Types coarser than 16 bits must come rounded and decoded."""
    mine, theirs = chunks.sample(_SAMPLE, got, want)
    if dtype in formats.HALVES:
        mine, theirs = formats.rounded(mine, dtype), formats.rounded(theirs, dtype)
    counted = mine.isfinite() & theirs.isfinite() & ((mine != 0) | (theirs != 0))
    mine, theirs = mine[counted], theirs[counted]
    error = mine - theirs
    is_near = error.abs() <= formats.step(theirs, dtype)
    shrunk = int((theirs.abs() - mine.abs()).sign()[is_near].sum())
    raised = int(error.sign()[is_near].sum())
    sides = ((shrunk, Phrase("nearer to zero than")), (-raised, Phrase("below")), (raised, Phrase("above")))
    count, side = max(sides, key=lambda each: each[0])
    if count < _FEWEST:
        return Lean()
    is_one_sided = count >= _ONE_SIDED * int(error.count_nonzero())
    is_scaled = dtype in formats.HALVES and _grows_with_the_mantissa(error != 0, theirs)
    return Lean(count / len(error), is_one_sided and not is_scaled, side)


def _grows_with_the_mantissa(is_moved: torch.Tensor, values: torch.Tensor) -> bool:
    """Returns whether a rounded factor explains the errors. It moves more of the elements just under a power of two."""
    is_upper = values.abs().frexp().mantissa >= 0.7
    ratio = float(is_moved[is_upper].float().mean() / is_moved[~is_upper].float().mean())
    return _SCALED_RATIOS[0] < ratio < _SCALED_RATIOS[1]


def beyond_a_step(got: torch.Tensor, want: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """Returns `got` with each element moved by up to one step of the type towards `want`."""
    step = formats.step(want, dtype)
    return got - (got - want).clamp_(-step, step).nan_to_num_(0, 0, 0)
