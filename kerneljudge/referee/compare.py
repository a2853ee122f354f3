"""Measures how far one tensor is from another, by the measures that every problem uses."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import torch

from kerneljudge.devices import cuda_kernels
from kerneljudge.referee import chunks
from kerneljudge.referee.chunks import is_inexact, widened

_SMALLEST_SAFE_RMS = 1e-10  # Below this, squared errors underflow in float32.
TINY, _HUGE = 1e-300, 1e300


@dataclass(frozen=True)
class Distance:
    """The distance of a tensor `e` from the expected tensor `b`. Indexes are into the flattened tensor."""

    diff2: float = 0  # ‖e - b‖₂ / ‖b‖₂
    worst: float = 0  # max |e - b| / (|b| + rms(b))
    worst_index: int = 0
    mismatches: int = 0  # The number of unequal elements, or for floats of NaNs and infinities that the other lacks.
    mismatch_index: int = 0


def rms(tensor: torch.Tensor) -> float:
    """Returns the root mean square of the finite elements, or 0 for integers, which are compared exactly."""
    if not is_inexact(tensor):
        return 0
    sums = _sums(tensor, tensor, 1)
    if sums and _is_ordinary(quick := math.sqrt(sums.squares / tensor.numel())):
        return quick
    return math.hypot(*(_norm(part) for _, (part,) in chunks.finite(tensor))) / math.sqrt(max(tensor.numel(), 1))


def quick_distance(got: torch.Tensor, want: torch.Tensor, usual_rms: float) -> Distance:
    """Returns the distance, in one pass where possible.

    It then has no indexes, and `worst` may be up to 1% too high.
    """
    sums = _sums(got, want, usual_rms) if _is_ordinary(usual_rms) else None
    if sums is None or not math.isfinite(sums.squares + sums.errors):
        return distance(got, want, usual_rms)
    scale = max(math.sqrt(sums.squares / want.numel()), usual_rms)
    if scale > 1.01 * usual_rms:
        return quick_distance(got, want, scale)
    return Distance(capped(math.sqrt(sums.errors / want.numel()) / scale), capped(sums.worst))


def distance(got: torch.Tensor, want: torch.Tensor, usual_rms: float = 0) -> Distance:
    """Returns the exact distance of `got` from `want`.

    `usual_rms` replaces rms(b) where that is smaller, since an output that is near zero by chance must not fail a
    kernel.
    """
    if want.numel() == 0:
        return Distance()
    if not is_inexact(want):
        return unequal(got, want)
    if want.dtype in (torch.float32, torch.float64):
        # Nearly every output is finite and of ordinary size, and this path takes a quarter of the general one's time.
        scale = max(_norm(want) / math.sqrt(want.numel()), usual_rms)
        if _is_ordinary(scale):
            quick = _errors(chunks.flat(got, want), scale, want.numel())
            if quick.diff2 < _HUGE and quick.worst < _HUGE:
                return quick
    odd = _count((start, disagree_on_finiteness(*parts)) for start, parts in chunks.flat(got, want))
    rest = _errors(chunks.finite(got, want), max(rms(want), usual_rms, TINY), want.numel())
    return replace(rest, mismatches=odd.mismatches, mismatch_index=odd.mismatch_index)


def unequal(got: torch.Tensor, *allowed: torch.Tensor) -> Distance:
    """Counts the elements of `got` that equal those of none of `allowed`, after rounding to `got`'s type."""
    if any(got.dtype == each.dtype and torch.equal(got, each) for each in allowed):
        return Distance()
    return _count(
        (start, torch.stack([differ(mine, theirs) for theirs in others]).all(0))
        for start, (mine, *others) in chunks.flat(got, *allowed)
    )


def differ(mine: torch.Tensor, theirs: torch.Tensor) -> torch.Tensor:
    theirs = theirs.to(mine.dtype)
    return (mine != theirs) & ~(mine.isnan() & theirs.isnan()) if is_inexact(mine) else mine != theirs


def capped(value: float) -> float:
    """Caps a value. The comparison is written so that NaN becomes huge too, and so fails every limit."""
    return value if value < _HUGE else _HUGE


def _is_ordinary(size: float) -> bool:
    return _SMALLEST_SAFE_RMS < size < math.inf


def _sums(got: torch.Tensor, want: torch.Tensor, scale: float) -> cuda_kernels.Sums | None:
    if not cuda_kernels.can_measure(got, want):
        return None
    pieces = [(0, [got, want])] if got.is_contiguous() and want.is_contiguous() else chunks.blocks(got, want)
    found = [cuda_kernels.measure(mine, theirs, scale) for _, (mine, theirs) in pieces]
    return cuda_kernels.Sums(
        sum(part.squares for part in found), sum(part.errors for part in found), max(part.worst for part in found)
    )


def disagree_on_finiteness(mine: torch.Tensor, theirs: torch.Tensor) -> torch.Tensor:
    # The expected value is rounded first, since what is finite in float64 may rightly overflow in the output's type.
    rounded, mine = widened(theirs.to(mine.dtype)), widened(mine)
    both_finite = mine.isfinite() & theirs.isfinite()
    return ~(both_finite | (mine == rounded) | (mine.isnan() & rounded.isnan()))


def _norm(tensor: torch.Tensor) -> float:
    return float(torch.linalg.vector_norm(tensor))


def _errors(pieces: Iterator[tuple[int, list[torch.Tensor]]], scale: float, count: int) -> Distance:
    norms, worst, worst_index = [], 0.0, 0
    for start, (mine, theirs) in pieces:
        error = (mine - theirs).abs()
        norms.append(_norm(error))
        largest, index = error.div_(theirs.abs().add_(scale)).max(dim=0)
        if (value := capped(float(largest))) > worst:
            worst, worst_index = value, start + int(index)
    return Distance(capped(math.hypot(*norms) / (scale * math.sqrt(count))), worst, worst_index)


def _count(masks: Iterable[tuple[int, torch.Tensor]]) -> Distance:
    count, first = 0, 0
    for start, mask in masks:
        found = int(mask.count_nonzero())
        if found and not count:
            first = start + int(mask.to(torch.uint8).argmax())
        count += found
    return Distance(mismatches=count, mismatch_index=first)
