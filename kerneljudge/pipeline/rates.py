"""Converts a time into throughput, bandwidth and a share of the roofline."""

import statistics
from collections.abc import Iterable, Sequence

from kerneljudge.contract import Rates, Roofline
from kerneljudge.protocol import CallWork


def of_case(work: CallWork, time_us: float, roofline: Roofline | None) -> Rates:
    time_s = time_us / 1e6
    moving_s = work.bytes / roofline.bytes_per_s if roofline else 0
    computing_s = (work.operations or 0) / roofline.operations_per_s[work.precision] if roofline else 0
    return Rates(
        elements_per_s=work.elements / time_s,
        operations_per_s=work.operations and work.operations / time_s,
        bytes_per_s=work.bytes / time_s,
        roofline_share=max(moving_s, computing_s) / time_s if roofline else None,
        bound=("compute" if computing_s > moving_s else "memory") if roofline else None,
        precision=work.precision,
    )


def mean(cases: Sequence[Rates]) -> Rates | None:
    if len(cases) <= 1:
        return next(iter(cases), None)
    return Rates(
        elements_per_s=_geometric_mean(case.elements_per_s for case in cases) or 0,
        operations_per_s=_geometric_mean(case.operations_per_s for case in cases),
        bytes_per_s=_geometric_mean(case.bytes_per_s for case in cases) or 0,
        roofline_share=_geometric_mean(case.roofline_share for case in cases),
        bound=cases[0].bound if len({case.bound for case in cases}) == 1 else None,
        precision=cases[0].precision,
    )


def _geometric_mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value]
    return statistics.geometric_mean(known) if known else None
