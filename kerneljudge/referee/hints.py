"""Describes a wrong output for the contestant: what its errors look like, and where they lie."""

from collections.abc import Callable

import numpy as np
import torch

from kerneljudge.contract import Precision
from kerneljudge.contract.messages import Message
from kerneljudge.referee import chunks
from kerneljudge.referee.measures import FLOORS, Pair

_SAMPLE = 1 << 17
_MOST_LISTED, _NEARLY_ALL = 4, 0.9


def places(pair: Pair, is_wrong: Callable[[torch.Tensor, torch.Tensor], torch.Tensor]) -> tuple[int, str]:
    """Returns how many elements are wrong, and the smallest slices that hold them, such as `[:, 1000:1024]`."""
    shape, count = pair.want.shape, 0
    seen = [np.zeros(size, bool) for size in shape]
    for start, (mine, theirs) in chunks.blocks(pair.got, pair.want):
        wrong = is_wrong(mine, theirs)
        if not (found := int(wrong.count_nonzero())):
            continue
        count += found
        # A piece that lies within one row has fewer dimensions.
        wrong = wrong.reshape([1] * (len(shape) - wrong.dim()) + list(wrong.shape))
        for dim, first in enumerate(np.unravel_index(start, shape) if shape else ()):
            others = [other for other in range(len(shape)) if other != dim]
            along = (wrong.any(others) if others else wrong).cpu().numpy()
            seen[dim][first : first + len(along)] |= along
    return count, f"[{', '.join(map(_as_slice, seen))}]" if count else ""


def _as_slice(seen: "np.ndarray[tuple[int], np.dtype[np.bool]]") -> str:
    count, first, last = int(seen.sum()), int(seen.argmax()), len(seen) - 1 - int(seen[::-1].argmax())
    if count == len(seen) or _NEARLY_ALL * len(seen) < count < last + 1 - first:
        return ":"
    if count == 1:
        return str(first)
    step = (last - first) // (count - 1)
    if step == 1 and count == last + 1 - first:
        return f"{first}:{last + 1}"
    if count <= _MOST_LISTED:
        return str(seen.nonzero()[0].tolist())
    if first + step * (count - 1) == last and seen[first : last + 1 : step].all():
        return f"{first}:{last + 1}:{step}"
    return f"some of {first}:{last + 1}"


def hint(pair: Pair, precision: Precision, rms: float, *, is_varied: bool) -> Message | None:
    """Returns a guess at the cause of a wrong output, from a sample of its first piece.

    The sample is examined on the host, since a GPU would first have to load each of these operators while others wait.
    """
    _, (got, want) = next(chunks.finite(*chunks.sample(_SAMPLE, pair.given, pair.want)))
    if not (got.any() or next(chunks.finite(pair.given, pair.want))[1][0].any()):
        return Message("all_zeros" if is_varied else "not_launched") if got.numel() > 1 else None
    diff2, worst = pair.distance.diff2, pair.distance.worst
    if diff2 > 1e-2 and len(got) > 1 and not got.is_complex():
        factor = float((got * want).sum() / (want * want).sum())
        unexplained = float(torch.linalg.vector_norm(got - factor * want) / torch.linalg.vector_norm(got))
        # The factor must differ from 1, since the sample may have missed the wrong elements.
        if unexplained < 1e-3 < abs(factor - 1):
            return Message("scaled", factor=factor)
    if worst > 100 * diff2 and worst > FLOORS[Precision.BF16][1] and diff2 < 0.1:
        return Message("mostly_close")
    if diff2 <= FLOORS[precision][0] or rms == 0:
        return None
    if diff2 <= 1e-4:
        return Message("near_fast_math")
    if diff2 <= FLOORS[Precision.TF32][0] * 0.7:
        return Message("near_tf32")
    return Message("near_bfloat16") if diff2 <= FLOORS[Precision.BF16][0] else None
