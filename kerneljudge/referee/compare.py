"""How far one tensor is from another."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import torch

from kerneljudge.devices import cuda_kernels

_CHUNK = 1 << 26  # elements; bounds the memory that a comparison takes
_SMALLEST_SAFE_RMS = 1e-10  # below this, squared errors underflow in float32
_TINY, _HUGE = 1e-300, 1e300


@dataclass(frozen=True)
class Distance:
    """With `b` the expected tensor and `e` the other. Indexes are into the flattened tensor."""

    diff2: float = 0  # ‖e - b‖₂ / ‖b‖₂
    worst: float = 0  # max |e - b| / (|b| + rms(b))
    worst_index: int = 0
    mismatches: int = 0  # unequal integers, or a NaN or an infinity that the other does not have
    mismatch_index: int = 0


def is_inexact(tensor: torch.Tensor) -> bool:
    return tensor.is_floating_point() or tensor.is_complex()


def widened(tensor: torch.Tensor) -> torch.Tensor:
    """A copy, in float64 or complex128 unless it holds integers."""
    if not is_inexact(tensor):
        return tensor.clone()
    return tensor.to(torch.complex128 if tensor.is_complex() else torch.float64, copy=True)


def rms(tensor: torch.Tensor) -> float:
    """Over the finite elements. Integers are compared exactly, and have no use for it."""
    if not is_inexact(tensor):
        return 0
    sums = cuda_kernels.measure(tensor, tensor, 1)
    if sums and _is_ordinary(quick := math.sqrt(sums.squares / tensor.numel())):
        return quick
    parts = (_finite_part(widened(chunk)) for chunk in tensor.reshape(-1).split(_CHUNK))
    return math.hypot(*map(_norm, parts)) / math.sqrt(max(tensor.numel(), 1))


def quick_distance(got: torch.Tensor, want: torch.Tensor, usual_rms: float) -> Distance:
    """In one pass if it can be. It has no indexes then, and `worst` may be up to 1% over `distance`'s."""
    sums = cuda_kernels.measure(got, want, usual_rms) if _is_ordinary(usual_rms) else None
    if sums is None or not math.isfinite(sums.squares + sums.errors):
        return distance(got, want, usual_rms)
    scale = max(math.sqrt(sums.squares / want.numel()), usual_rms)
    if scale > 1.01 * usual_rms:
        return quick_distance(got, want, scale)
    return Distance(_capped(math.sqrt(sums.errors / want.numel()) / scale), _capped(sums.worst))


def distance(got: torch.Tensor, want: torch.Tensor, usual_rms: float = 0) -> Distance:
    """`usual_rms` stands in for rms(b) where that is smaller: an output near zero by chance must not fail a kernel."""
    if want.numel() == 0:
        return Distance()
    if not is_inexact(want):
        return _mismatches(mine != theirs for _, mine, theirs in _chunks(got, want))
    if want.dtype in (torch.float32, torch.float64):
        # Nearly every output is finite and of ordinary size, and this takes a quarter of the time.
        scale = max(_norm(want) / math.sqrt(want.numel()), usual_rms)
        if _is_ordinary(scale):
            quick = _errors(_chunks(got, want), scale, want.numel())
            if quick.diff2 < _HUGE and quick.worst < _HUGE:
                return quick
    odd = _mismatches(_disagree_on_finiteness(mine, theirs) for _, mine, theirs in _chunks(got, want))
    rest = _errors(_finite_chunks(got, want), max(rms(want), usual_rms, _TINY), want.numel())
    return Distance(rest.diff2, rest.worst, rest.worst_index, odd.mismatches, odd.mismatch_index)


def _is_ordinary(size: float) -> bool:
    return _SMALLEST_SAFE_RMS < size < math.inf


_Chunks = Iterator[tuple[int, torch.Tensor, torch.Tensor]]


def _chunks(got: torch.Tensor, want: torch.Tensor) -> _Chunks:
    pairs = zip(got.reshape(-1).split(_CHUNK), want.reshape(-1).split(_CHUNK), strict=True)
    for number, (mine, theirs) in enumerate(pairs):
        yield number * _CHUNK, mine, theirs


def _finite_chunks(got: torch.Tensor, want: torch.Tensor) -> _Chunks:
    for start, mine, theirs in _chunks(got, want):
        mine, theirs = widened(mine), widened(theirs)
        skipped = ~(mine.isfinite() & theirs.isfinite())
        yield start, mine.masked_fill_(skipped, 0), theirs.masked_fill_(skipped, 0)


def _finite_part(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.masked_fill_(~tensor.isfinite(), 0)


def _disagree_on_finiteness(mine: torch.Tensor, theirs: torch.Tensor) -> torch.Tensor:
    # Rounded first: what is finite in float64 may rightly overflow in the output's own type.
    rounded, mine = widened(theirs.to(mine.dtype)), widened(mine)
    both_finite = mine.isfinite() & theirs.isfinite()
    return ~(both_finite | (mine == rounded) | (mine.isnan() & rounded.isnan()))


def _norm(tensor: torch.Tensor) -> float:
    return float(torch.linalg.vector_norm(tensor))


def _errors(chunks: _Chunks, scale: float, count: int) -> Distance:
    norms, worst, worst_index = [], 0.0, 0
    for start, mine, theirs in chunks:
        error = mine - theirs
        norms.append(_norm(error))
        largest, index = error.div_(theirs.abs().add_(scale)).abs().max(dim=0)
        if (value := _capped(float(largest))) > worst:
            worst, worst_index = value, start + int(index)
    return Distance(_capped(math.hypot(*norms) / (scale * math.sqrt(count))), worst, worst_index)


def _capped(value: float) -> float:
    """Phrased so that NaN becomes huge too, and so fails every limit."""
    return value if value < _HUGE else _HUGE


def _mismatches(masks: Iterator[torch.Tensor]) -> Distance:
    count, first = 0, 0
    for number, mask in enumerate(masks):
        found = int(mask.sum())
        if found and not count:
            first = number * _CHUNK + int(mask.to(torch.uint8).argmax())
        count += found
    return Distance(mismatches=count, mismatch_index=first)
