"""Ranks, where measurements that cannot be told apart share one."""

from collections import Counter
from collections.abc import Iterable

Bound = tuple[float, ...]  # compared in order; less is better, and only the last part is measured

_ALWAYS_ALLOWED = 0.02  # of a value


def shared_ranks(intervals: Iterable[tuple[Bound, Bound, Bound]]) -> list[tuple[int, bool]]:
    """Each one's rank, and whether it is tied, from its best, measured and worst value. They come best first.

    One is tied with the group above it if its interval overlaps that of the member who is surest to be fast. Were any
    overlap to count, a chain of close times would tie the fastest with the slowest. Its own interval counts only as
    far as that member's does, so that noise buys no tie with a faster kernel.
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
