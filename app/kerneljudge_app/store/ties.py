"""Assigns ranks, giving the same rank to measurements that cannot be told apart."""

from collections import Counter
from collections.abc import Iterable

Bound = tuple[float, ...]  # Bounds are compared as tuples, and less is better. Only the last part is a measurement.

_ALWAYS_ALLOWED = 0.02  # An entry's own interval always counts up to this share of its value.


def shared_ranks(intervals: Iterable[tuple[Bound, Bound, Bound]]) -> list[tuple[int, bool]]:
    """Returns each entry's rank and whether it is tied, from its best, measured and worst value. Entries come best
    first.

    An entry is tied with the group above it if its interval overlaps that of the member who is surest to be fast. If
    any overlap counted, a chain of close times would tie the fastest with the slowest. The entry's own interval counts
    only as far as that member's does, so that noise buys no tie with a faster kernel.
    """
    ranks: list[int] = []
    reach: Bound = ()
    width = 0.0
    for place, (best, value, worst) in enumerate(intervals, 1):
        allowed = max(width, _ALWAYS_ALLOWED * abs(value[-1]))
        is_apart = max(best, (*value[:-1], value[-1] - allowed)) > reach
        if is_apart:
            rank = place
        if is_apart or worst < reach:
            reach, width = worst, worst[-1] - value[-1]
        ranks.append(rank)
    sizes = Counter(ranks)
    return [(rank, sizes[rank] > 1) for rank in ranks]
