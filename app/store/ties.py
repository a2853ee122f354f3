"""Ranks, where measurements that cannot be told apart share one."""

from collections import Counter
from collections.abc import Iterable

Bound = tuple[float, ...]  # compared in order; less is better


def shared_ranks(intervals: Iterable[tuple[Bound, Bound]]) -> list[tuple[int, bool]]:
    """Each one's rank, and whether it is tied. They come best first.

    One is tied with the first of the group above it if their intervals overlap. Were any overlap to count, a chain of
    close times would tie the fastest with the slowest.
    """
    ranks: list[int] = []
    reach: Bound = ()
    for place, (best, worst) in enumerate(intervals, 1):
        if best > reach:
            rank, reach = place, worst
        ranks.append(rank)
    sizes = Counter(ranks)
    return [(rank, sizes[rank] > 1) for rank in ranks]
