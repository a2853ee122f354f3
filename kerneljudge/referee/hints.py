"""What a wrong output looks like."""

import torch

from kerneljudge.contract import Precision
from kerneljudge.referee import chunks
from kerneljudge.referee.measures import FLOORS, Pair

_SAMPLE = 1 << 17


def hint(pair: Pair, precision: Precision, rms: float) -> str:
    """A sentence with a space before it, or nothing. It is judged on the first piece of a large output.

    A sample is taken to the host, since a GPU would first have to load each of these operators, in somebody's turn.
    """
    _, piece = next(chunks.flat(pair.got, pair.want))
    step = len(piece[0]) // _SAMPLE | 1  # odd, so as not to keep to one column
    _, (got, want) = next(chunks.finite(*(part[::step].cpu() for part in piece)))
    if not (got.any() or next(chunks.finite(*piece))[1][0].any()):
        return " The output is all zeros: was the kernel launched, and on this tensor?" if got.numel() > 1 else ""
    diff2, worst = pair.distance.diff2, pair.distance.worst
    if diff2 > 1e-2 and len(got) > 1 and not got.is_complex():
        factor = float((got * want).sum() / (want * want).sum())
        unexplained = float(torch.linalg.vector_norm(got - factor * want) / torch.linalg.vector_norm(got))
        if unexplained < 1e-3 < abs(factor - 1):  # the sample may have missed the wrong elements
            return f" The output is about {factor:.4g} times the expected one."
    if worst > 100 * diff2 and worst > FLOORS[Precision.BF16][1] and diff2 < 0.1:
        return " Most elements are close, so look at the edges of tiles and at races."
    if diff2 <= FLOORS[precision][0] or rms == 0:
        return ""
    if diff2 <= 1e-4:
        return " That is a near miss, about the error of fast math or of a long float32 sum in one accumulator."
    if diff2 <= FLOORS[Precision.TF32][0] * 0.7:
        return (
            " That is a near miss, about the error of TF32 or half precision, where this problem asks for float32: "
            '`tl.dot` defaults to TF32 unless it is given input_precision="ieee". An approximate formula, such as '
            "GELU by tanh, looks the same."
        )
    return " That is a near miss, about the error of bfloat16." if diff2 <= FLOORS[Precision.BF16][0] else ""
