"""How a batch fared: over its samples, over its problems, and level by level."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pydantic import Field

from kerneljudge.contract import Frozen, Verdict
from kerneljudge.contract.batch import THRESHOLDS, ItemOutcome, Score

_KS = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)


class Sample(NamedTuple):
    problem: str
    level: str | None
    outcome: ItemOutcome


class ProblemSummary(Frozen):
    level: str | None
    judged: int = Field(description="Its samples, less those with `judge_error` or `unsupported`")
    accepted: int
    pass_at_k: dict[int, float]
    fast_p: dict[str, float] | None
    best_speedup: float | None
    geomean_speedup: float | None


class GroupSummary(Frozen):
    """Every figure of speed is null where no sample was timed."""

    problems: int = Field(description="Those that have a judged sample")
    problems_with_speeds: int = Field(description="The same, less those that only held or disturbed times could rank")
    pass_at_k: dict[int, float] = Field(description="For each k that no problem has fewer judged samples than")
    fast_p: dict[str, float] | None
    geomean_speedup: float | None = Field(description="Of the accepted samples whose times count")
    best_fast_p: dict[str, float] | None = Field(description="The part of the problems whose best sample is that fast")
    best_geomean_speedup: float | None = Field(description="Of each problem's best sample, where it has one")


class Summary(Score):
    overall: GroupSummary
    levels: dict[str, GroupSummary]
    problems: dict[str, ProblemSummary]


def summarise(samples: Iterable[Sample]) -> Summary:
    samples = list(samples)
    by_level: defaultdict[str, list[Sample]] = defaultdict(list)
    for sample in samples:
        if sample.level is not None:
            by_level[sample.level].append(sample)
    return Summary(
        **dict(Score.of(sample.outcome for sample in samples)),
        overall=_group(samples),
        levels={level: _group(by_level[level]) for level in sorted(by_level, key=natural_order)},
        problems=_problems(samples),
    )


def pass_at(k: int, judged: int, accepted: int) -> float:
    """The chance that k of the samples, drawn without replacement, include an accepted one."""
    return 1 - math.comb(judged - accepted, k) / math.comb(judged, k)


def counted_speedup(outcome: ItemOutcome) -> float | None:
    return None if outcome.is_held or outcome.is_disturbed else outcome.speedup


def natural_order(name: str) -> list[tuple[int, str]]:
    """So that problem 2 comes before problem 10."""
    return [(len(word) * word.isdigit(), word) for word in name.replace("_", " ").split()]


def _problems(samples: Sequence[Sample]) -> dict[str, ProblemSummary]:
    grouped: defaultdict[str, list[Sample]] = defaultdict(list)
    for sample in samples:
        grouped[sample.problem].append(sample)
    found = {}
    for name in sorted(grouped, key=natural_order):
        score, speedups = Score.of(sample.outcome for sample in grouped[name]), _speedups(grouped[name])
        accepted = score.verdicts.get(Verdict.ACCEPTED, 0)
        found[name] = ProblemSummary(
            level=grouped[name][0].level,
            judged=score.judged,
            accepted=accepted,
            pass_at_k={k: pass_at(k, score.judged, accepted) for k in _KS if k <= score.judged},
            fast_p=score.fast_p if speedups else None,
            best_speedup=max(speedups, default=None),
            geomean_speedup=_geomean(speedups),
        )
    return found


def _group(samples: Sequence[Sample]) -> GroupSummary:
    problems = [each for each in _problems(samples).values() if each.judged]
    fewest = min((each.judged for each in problems), default=0)
    speedups = _speedups(samples)
    bests = [each.best_speedup for each in problems if each.best_speedup]
    # As in `fast_p`, a problem whose accepted samples all have held or disturbed times counts for p = 0 alone.
    unsure = {sample.problem for sample in samples if sample.outcome.is_held or sample.outcome.is_disturbed}
    unsure -= {sample.problem for sample in samples if counted_speedup(sample.outcome)}

    def best_share(p: float) -> float:
        if p == 0:
            return sum(each.accepted > 0 for each in problems) / len(problems)
        return sum(best > p for best in bests) / (len(problems) - len(unsure))

    return GroupSummary(
        problems=len(problems),
        problems_with_speeds=len(problems) - len(unsure),
        pass_at_k={k: statistics.mean(each.pass_at_k[k] for each in problems) for k in _KS if k <= fewest},
        fast_p=Score.of(sample.outcome for sample in samples).fast_p if speedups else None,
        geomean_speedup=_geomean(speedups),
        best_fast_p={f"{p:g}": best_share(p) for p in THRESHOLDS} if speedups else None,
        best_geomean_speedup=_geomean(bests),
    )


def _speedups(samples: Iterable[Sample]) -> list[float]:
    return [speedup for sample in samples if (speedup := counted_speedup(sample.outcome))]


def _geomean(values: Sequence[float]) -> float | None:
    return statistics.geometric_mean(values) if values else None
