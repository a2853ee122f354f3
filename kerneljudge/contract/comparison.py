"""Sets two submissions side by side: their times, whether those truly differ, and their sources."""

import difflib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pydantic import Field

from kerneljudge.contract.base import Frozen, Worded
from kerneljudge.contract.phrases import Phrase
from kerneljudge.contract.result import Result
from kerneljudge.contract.service import SubmissionStatus
from kerneljudge.contract.wording import speedup_words

_MAX_DIFF_LINES = 2000  # difflib can take cubic time

Files = Mapping[str, str]  # by path


class Interval(Frozen):
    time_us: float
    margin_us: float

    @property
    def words(self) -> str:
        return f"{self.time_us:,.1f} ± {self.margin_us:,.1f} µs"


class TimePair(Frozen):
    case: str | None = Field(description="Null for the time over all cases")
    first: Interval
    second: Interval
    is_real: bool = Field(description="The intervals do not overlap")

    @property
    def words(self) -> str:
        if not self.is_real:
            return Phrase("within the noise")
        ratio = self.first.time_us / self.second.time_us
        if ratio > 1:
            return Phrase("{times} as fast", times=speedup_words(ratio))
        return Phrase("{times} as slow", times=speedup_words(1 / ratio))


class Comparison(Frozen):
    message: Worded
    times: list[TimePair] = Field(description="Empty if they cannot be compared, and the message then says why")
    diff: list[str] = Field(description="The lines of a unified diff from the first source to the second")
    why_no_diff: Worded | None = None


@dataclass(frozen=True)
class Side:
    name: str
    result: Result | None
    files: Files | None  # None if they are private
    confirmed: Interval | None = None

    @classmethod
    def of_submission(cls, status: SubmissionStatus, files: Files | None) -> "Side":
        confirmed = None
        if (found := status.confirmation) and found.time_us and found.margin_us:
            confirmed = Interval(time_us=found.time_us, margin_us=found.margin_us)
        return cls(status.id, status.result, files, confirmed)


def compare_sides(first: Side, second: Side) -> Comparison:
    obstacle = _why_untimed(first) or _why_untimed(second) or _why_unlike(first, second)
    ones, others = ({}, {}) if obstacle else (_intervals(first), _intervals(second))
    times = [_pair(case, one, others[case]) for case, one in ones.items() if case in others]
    why_no_diff = _why_no_diff(first.files, second.files)
    diff = [] if why_no_diff else list(_diff(first.files or {}, second.files or {}))
    return Comparison(message=obstacle or _conclusion(times), times=times, diff=diff, why_no_diff=why_no_diff)


def _intervals(side: Side) -> dict[str | None, Interval]:
    """By case, after the time over all cases if there is one. A result of 0.1.0 may lack a margin."""
    found: dict[str | None, Interval] = {}
    if (result := side.result) is None:
        return found
    if result.time_us and result.margin_us:
        found[None] = side.confirmed or Interval(time_us=result.time_us, margin_us=result.margin_us)
    for case in result.cases:
        if case.time_us and case.timing:
            found[case.name] = Interval(time_us=case.time_us, margin_us=case.time_us * case.timing.margin)
    return found


def _pair(case: str | None, first: Interval, second: Interval) -> TimePair:
    is_real = abs(first.time_us - second.time_us) > first.margin_us + second.margin_us
    return TimePair(case=case, first=first, second=second, is_real=is_real)


def _why_untimed(side: Side) -> str | None:
    if side.result is None:
        return Phrase("{name} has no result.", name=side.name)
    if side.result.verdict != "accepted":
        return Phrase(
            "{name} has no time, as its verdict is {verdict}.", name=side.name, verdict=Phrase(side.result.verdict)
        )
    if not _intervals(side):
        return Phrase("{name} has no time to show.", name=side.name)
    if side.result.disturbance or any(case.timing and case.timing.disturbance for case in side.result.cases):
        return Phrase("The time of {name} was disturbed, so it says too little. Judge it again.", name=side.name)
    return None


def _why_unlike(first: Side, second: Side) -> str | None:
    ones, others = (_conditions(side.result) if side.result else {} for side in (first, second))
    unlike = next((what for what in ones if ones[what] != others[what]), None)
    return unlike and Phrase("Their times do not compare, as they were taken {unlike}.", unlike=unlike)


def _conditions(result: Result) -> dict[str, object]:
    return {
        Phrase("on different problems"): result.problem,
        Phrase("under different versions of the problem"): result.problem_version,
        Phrase("on different devices"): result.environment and result.environment.device_name,
        Phrase("at different sizes"): result.sizes,
        Phrase("by different versions of the clock"): result.clock_version,
    }


def _conclusion(times: list[TimePair]) -> str:
    if not times:
        return Phrase("They have no timed case in common.")
    if times[0].case is not None and len(times) > 1:
        return Phrase(
            "The difference is real in {count} of {total} cases.",
            count=sum(pair.is_real for pair in times),
            total=len(times),
        )
    if times[0].is_real:
        return Phrase(
            "The second is {how}. The difference is real: their intervals do not overlap.", how=times[0].words
        )
    return Phrase("The difference is within the noise: their intervals overlap.")


def _why_no_diff(first: Files | None, second: Files | None) -> str | None:
    if first is None or second is None:
        return Phrase("The sources are not compared, as one is private.")
    if not (changed := list(_changed(first, second))):
        return Phrase("The sources are the same.")
    if sum(max(len(before), len(after)) for _, before, after in changed) > _MAX_DIFF_LINES:
        return Phrase(
            "The files that differ have over {limit:,} lines, which is too long to compare here.", limit=_MAX_DIFF_LINES
        )
    return None


def _diff(first: Files, second: Files) -> Iterator[str]:
    for path, before, after in _changed(first, second):
        yield from difflib.unified_diff(before, after, f"first/{path}", f"second/{path}", lineterm="")


def _changed(first: Files, second: Files) -> Iterator[tuple[str, list[str], list[str]]]:
    for path in {**first, **second}:
        before, after = (files[path].rstrip("\n").split("\n") if path in files else [] for files in (first, second))
        if before != after:
            yield path, before, after
