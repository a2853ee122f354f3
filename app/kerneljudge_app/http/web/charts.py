"""Where things lie on the charts, in percent of their width and height, so that text keeps its size on a phone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from kerneljudge.contract import Metrics, Precision
from kerneljudge.contract.phrases import Phrase
from kerneljudge.contract.service import Record
from kerneljudge.contract.wording import scaled
from kerneljudge_app.store.models import now

Point = tuple[float, float]
Tick = tuple[float, str]


@dataclass(frozen=True)
class Chart:
    line: list[Point]
    dots: list[tuple[float, float, str]]
    across: list[Tick]
    up: list[Tick]
    moments: Sequence[datetime] = ()  # of the ticks across, for the script to show in the reader's zone
    unit: Literal["day", "minute"] = "minute"


class _LogAxis:
    def __init__(self, least: float, greatest: float, room: float) -> None:
        self.least, self.greatest = least / room, greatest * room

    def at(self, value: float) -> float:
        return round(100 * math.log(value / self.least) / math.log(self.greatest / self.least), 2)

    def ticks(self) -> list[float]:
        """At most five round values."""
        powers = range(math.floor(math.log10(self.least)), math.ceil(math.log10(self.greatest)))
        for steps in ((1,), (1, 2, 5), (1, 1.5, 2, 3, 4, 5, 6, 7, 8, 9), [n / 10 for n in range(10, 100)]):
            values = [step * 10.0**power for power in powers for step in steps]
            if len(inside := [value for value in values if self.least <= value <= self.greatest]) >= 3:
                break
        return inside[:: max(math.ceil(len(inside) / 5), 1)]


def record_chart(records: Sequence[Record]) -> Chart:
    """The best time, as steps from the first record until now."""
    began = min(record.submitted_at for record in records)
    span = max(now() - began, timedelta(minutes=2))
    up, line, dots = _LogAxis(records[-1].time_us, records[0].time_us, 1.2), list[Point](), []
    for record in records:
        x = max(round(100 * ((record.submitted_at - began) / span), 2), line[-1][0] if line else 0)
        line += [*([(x, line[-1][1])] if line else []), (x, up.at(record.time_us))]
        dots.append((*line[-1], Phrase("{time_us:,.1f} µs, by {user}", time_us=record.time_us, user=record.user)))
    is_long = span > timedelta(days=3)
    form = "%b %d" if is_long else "%a %H:%M"
    moments = {100 * share: began + share * span for share in (0, 0.5, 1)}
    return Chart(
        line=[*line, (100, line[-1][1])],
        dots=dots,
        across=[(x, f"{moment:{form}}") for x, moment in moments.items()],
        up=[(up.at(value), f"{value:,g} µs") for value in up.ticks()],
        moments=list(moments.values()),
        unit="day" if is_long else "minute",
    )


def roofline_chart(metrics: Metrics, precision: Precision) -> Chart | None:
    """None where the problem has no count of operations."""
    rates, roof = metrics.rates, metrics.roofline
    if not (rates and rates.operations_per_s and roof and (peak := roof.operations_per_s.get(precision))):
        return None
    intensity, ridge = rates.operations_per_s / rates.bytes_per_s, peak / roof.bytes_per_s
    across = _LogAxis(min(intensity, ridge), max(intensity, ridge), 5)
    lowest = across.least * roof.bytes_per_s
    up = _LogAxis(min(lowest, rates.operations_per_s), max(peak, rates.operations_per_s), 1.8)
    rate = scaled(rates.operations_per_s, "FLOP/s")
    said = Phrase("{rate} at {intensity:.3g} operations a byte", rate=rate, intensity=intensity)
    return Chart(
        line=[(0, up.at(lowest)), (across.at(ridge), up.at(peak)), (100, up.at(peak))],
        dots=[(across.at(intensity), up.at(rates.operations_per_s), said)],
        across=[(across.at(value), f"{value:,g}") for value in across.ticks()],
        up=[(up.at(value), scaled(value, "")) for value in up.ticks()],
    )
