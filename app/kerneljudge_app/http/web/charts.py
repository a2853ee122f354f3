"""Where things lie on the charts, in percent of their width and height, so that text keeps its size on a phone."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from kerneljudge.contract import Metrics, Precision
from kerneljudge.contract.contest import Rules, Scoring
from kerneljudge.contract.phrases import Phrase
from kerneljudge.contract.service import Record
from kerneljudge.contract.wording import scaled, speedup_words
from kerneljudge_app.store.lead import Climb
from kerneljudge_app.store.models import now

Point = tuple[float, float]
Tick = tuple[float, str]


@dataclass(frozen=True)
class Series:
    line: list[Point]
    dots: list[tuple[float, float, str]]


@dataclass(frozen=True)
class Chart:
    series: list[Series]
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


class _LinearAxis:
    """It starts at zero."""

    def __init__(self, greatest: float) -> None:
        self.greatest = 1.05 * max(greatest, 1)

    def at(self, value: float) -> float:
        return round(100 * value / self.greatest, 2)

    def ticks(self) -> list[float]:
        """At most six whole numbers."""
        steps = (step * 10**power for power in itertools.count() for step in (1, 2, 5))
        return list(range(0, int(self.greatest) + 1, next(step for step in steps if self.greatest < 6 * step)))


class _TimeAxis:
    def __init__(self, began: datetime, ended: datetime) -> None:
        self.began = began
        self.span = max(ended - began, timedelta(minutes=2))

    def steps(self, levels: Iterable[tuple[datetime, float, str]]) -> Series:
        """Each level holds from its moment until the next one's, and the last until the end."""
        line: list[Point] = []
        dots = []
        for moment, y, said in levels:
            x = max(round(100 * ((moment - self.began) / self.span), 2), line[-1][0] if line else 0)
            line += [*([(x, line[-1][1])] if line else []), (x, y)]
            dots.append((x, y, said))
        return Series([*line, (100, line[-1][1])] if line else [], dots)

    def chart(self, series: list[Series], up: list[Tick]) -> Chart:
        is_long = self.span > timedelta(days=3)
        form = "%m-%d" if is_long else "%m-%d %H:%M"
        moments = {100 * share: self.began + share * self.span for share in (0, 0.5, 1)}
        across = [(x, f"{moment:{form}}") for x, moment in moments.items()]
        return Chart(series, across, up, list(moments.values()), "day" if is_long else "minute")


def record_chart(records: Sequence[Record]) -> Chart:
    """The best time, as steps from the first record until now."""
    across = _TimeAxis(min(record.submitted_at for record in records), now())
    up = _LogAxis(records[-1].time_us, records[0].time_us, 1.2)
    levels = []
    for record in records:
        said = Phrase("{time_us:,.1f} µs, by {user}", time_us=record.time_us, user=record.user)
        levels.append((record.submitted_at, up.at(record.time_us), said))
    return across.chart([across.steps(levels)], [(up.at(value), f"{value:,g} µs") for value in up.ticks()])


def lead_chart(climbs: Sequence[Climb], rules: Rules, frozen_at: datetime | None) -> Chart:
    """Each team's score, as steps from the start until now, or until the freeze or the deadline."""
    across = _TimeAxis(rules.starts_at, min(moment for moment in (now(), frozen_at, rules.ends_at) if moment))
    scores = [score for climb in climbs for _, score in climb.steps] or [1]
    is_speedup = rules.scoring is Scoring.SPEEDUP
    up = _LogAxis(min(scores), max(scores), 1.2) if is_speedup else _LinearAxis(max(scores))
    words = speedup_words if is_speedup else "{:,.10g}".format
    series = [
        across.steps((moment, up.at(score), f"{climb.standing.team}: {words(score)}") for moment, score in climb.steps)
        for climb in climbs
    ]
    return across.chart(series, [(up.at(value), f"{value:,g}{'×' * is_speedup}") for value in up.ticks()])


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
    line = [(0, up.at(lowest)), (across.at(ridge), up.at(peak)), (100, up.at(peak))]
    return Chart(
        series=[Series(line, [(across.at(intensity), up.at(rates.operations_per_s), said)])],
        across=[(across.at(value), f"{value:,g}") for value in across.ticks()],
        up=[(up.at(value), scaled(value, "")) for value in up.ticks()],
    )
