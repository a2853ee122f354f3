"""A batch's summary, and the comparison of two, as rows of text for a terminal or a page."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from kerneljudge.batches.summary import GroupSummary, ProblemSummary, Sample, Summary, summarise
from kerneljudge.contract import Frozen
from kerneljudge.contract.wording import speedup_words


class TextTable(NamedTuple):
    """A heading that starts with > is of a column of numbers."""

    headings: list[str]
    rows: list[list[str]]


class Comparison(Frozen):
    """Both summaries are of the problems that both runs have judged."""

    old: Summary
    new: Summary
    only_old: list[str]
    only_new: list[str]


def compare(old: Collection[Sample], new: Collection[Sample]) -> Comparison:
    in_old, in_new = ([name for name, each in summarise(run).problems.items() if each.judged] for run in (old, new))
    shared = set(in_old) & set(in_new)
    return Comparison(
        old=summarise(sample for sample in old if sample.problem in shared),
        new=summarise(sample for sample in new if sample.problem in shared),
        only_old=[name for name in in_old if name not in shared],
        only_new=[name for name in in_new if name not in shared],
    )


def counts_in_words(summary: Summary) -> list[str]:
    lines = [", ".join(f"{count:,} {verdict}" for verdict, count in summary.verdicts.items())]
    if summary.judge_errors or summary.unsupported:
        errors = f"{summary.judge_errors:,} judge error(s)"
        lines.append(f"Left out of every figure: {errors} and {summary.unsupported:,} unsupported.")
    if summary.held or summary.disturbed:
        lines.append(f"Left out of the speeds: {summary.held:,} held and {summary.disturbed:,} disturbed time(s).")
    return lines


def level_table(summary: Summary) -> TextTable:
    levels = {f"level {level}": group for level, group in summary.levels.items() if len(summary.levels) > 1}
    return _side_by_side({"all": summary.overall, **levels})


def problem_table(summary: Summary) -> TextTable:
    is_timed = summary.overall.geomean_speedup is not None
    headings = ["problem", ">accepted", *([">fast_1", ">geomean", ">best"] if is_timed else [])]
    rows = []
    for name, each in summary.problems.items():
        speeds = [_share(each.fast_p and each.fast_p["1"]), _speedup(each.geomean_speedup), _speedup(each.best_speedup)]
        rows.append([name, _accepted(each), *(speeds if is_timed else [])])
    return TextTable(headings, rows)


def comparison_table(comparison: Comparison) -> TextTable:
    return _side_by_side({"old": comparison.old.overall, "new": comparison.new.overall})


def changes_table(comparison: Comparison, least_change: float = 0.05) -> TextTable:
    """The problems whose share of accepted samples differs, or whose best speedup has moved by more than noise does."""
    rows = []
    for name, old in comparison.old.problems.items():
        new = comparison.new.problems[name]
        ratio = new.best_speedup / old.best_speedup if new.best_speedup and old.best_speedup else 1
        if old.pass_at_k[1] != new.pass_at_k[1] or abs(ratio - 1) > least_change:
            rows.append([name, _accepted(old), _accepted(new), _speedup(old.best_speedup), _speedup(new.best_speedup)])
    headings = ["problem", ">old accepted", ">new accepted", ">old best", ">new best"]
    is_timed = comparison.old.overall.geomean_speedup or comparison.new.overall.geomean_speedup
    width = len(headings) if is_timed else 3
    return TextTable(headings[:width], [row[:width] for row in rows])


def _side_by_side(groups: Mapping[str, GroupSummary]) -> TextTable:
    columns = [_figures(group) for group in groups.values()]
    names = dict.fromkeys(name for column in sorted(columns, key=len, reverse=True) for name in column)
    rows = [[name, *(column.get(name, "") for column in columns)] for name in names]
    return TextTable(["", *(f">{title}" for title in groups)], rows)


def _figures(group: GroupSummary) -> dict[str, str]:
    figures = {"problems": f"{group.problems:,}"}
    figures |= {f"pass@{k}": _share(share) for k, share in group.pass_at_k.items()}
    if group.fast_p and group.best_fast_p:
        figures |= {f"fast_{p}": _share(share) for p, share in group.fast_p.items()}
        figures["geomean speedup"] = _speedup(group.geomean_speedup)
        figures |= {f"best of n, fast_{p}": _share(group.best_fast_p[p]) for p in ("0", "1", "2")}
        figures["best of n, geomean"] = _speedup(group.best_geomean_speedup)
    return figures


def _accepted(problem: ProblemSummary) -> str:
    return f"{problem.accepted:,} of {problem.judged:,}"


def _share(share: object) -> str:
    return f"{share:.3f}" if isinstance(share, float) else ""


def _speedup(speedup: float | None) -> str:
    return speedup_words(speedup) if speedup else ""
