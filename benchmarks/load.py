"""Does load move a time? The files are judged all at once and then one at a time, in turns, in one run.

FOLDER has a subfolder for each file, with its reference.py and submission.py. Two judgements of one file differ on an
idle judge too, so the load's effect is set beside that.
"""

import statistics
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby, permutations, product
from pathlib import Path

import click

from benchmarks.cache import forget_builds
from benchmarks.logs import append_to_log, read_log
from benchmarks.options import device_option
from benchmarks.pairs import find_pairs, folder_argument
from benchmarks.runs import UPLOADS_AT_ONCE, Run, judge_for, run_judge
from kerneljudge.client import Client
from kerneljudge.contract import Frozen

_LIMIT = 0.02
_SHORT_US = 100


class Turn(Frozen):
    """Each file's run under load, and on the idle judge."""

    loaded: dict[str, Run]
    idle: dict[str, Run]


class Times(Frozen):
    """One file's, from all the turns. It is blocking if any of its runs was."""

    name: str
    loaded_us: list[float]
    idle_us: list[float]
    is_blocking: bool

    @property
    def usual_us(self) -> float:
        return statistics.median(self.idle_us)

    @property
    def ratio(self) -> float:
        return statistics.median(self.loaded_us) / self.usual_us

    @property
    def kind(self) -> str:
        return "Blocking" if self.is_blocking else f"{'Under' if self.usual_us < _SHORT_US else 'Over'} {_SHORT_US} µs"


def take_turn(client: Client, pairs: Sequence[Path]) -> Turn:
    forget_builds()  # the compilers are part of the load
    with ThreadPoolExecutor(UPLOADS_AT_ONCE) as pool:
        loaded = {pair.name: run for pair, run in zip(pairs, pool.map(partial(run_judge, client), pairs), strict=True)}
    return Turn(loaded=loaded, idle={pair.name: run_judge(client, pair) for pair in pairs})


def times_of(turns: Sequence[Turn]) -> list[Times]:
    """Of the files that were timed both ways: shortest first, and blocking ones last."""
    files = []
    for name in turns[0].idle:
        loaded, idle = [turn.loaded[name] for turn in turns], [turn.idle[name] for turn in turns]
        loaded_us, idle_us = ([run.time_us for run in runs if run.time_us] for runs in (loaded, idle))
        if loaded_us and idle_us:
            is_blocking = any(run.is_blocking for run in loaded + idle)
            files.append(Times(name=name, loaded_us=loaded_us, idle_us=idle_us, is_blocking=is_blocking))
    return sorted(files, key=lambda times: (times.is_blocking, times.usual_us))


def report_files(files: Sequence[Times]) -> None:
    click.echo("\n| File | Idle, µs | Loaded / idle | Largest / smallest: idle | Loaded |\n|---|--:|--:|--:|--:|")
    for times in files:
        spreads = " | ".join(f"{max(each) / min(each):.3f}" for each in (times.idle_us, times.loaded_us))
        click.echo(f"| {times.name} | {times.usual_us:,.2f} | {times.ratio:.3f} | {spreads} |")


def report_kinds(files: Sequence[Times]) -> None:
    """Each of a file's times is set against each of its others."""
    click.echo(
        f"\n| Calls | Files | Within {_LIMIT:.0%}: loaded / idle | Idle / idle | Medians | Their geometric mean |"
    )
    click.echo("|---|--:|---|---|---|--:|")
    for kind, group in groupby(files, lambda times: times.kind):
        alike = list(group)
        loaded = [one / other for times in alike for one, other in product(times.loaded_us, times.idle_us)]
        idle = [one / other for times in alike for one, other in permutations(times.idle_us, 2)]
        medians = [times.ratio for times in alike]
        shares = " | ".join(map(_share_within, (loaded, idle, medians)))
        click.echo(f"| {kind} | {len(alike)} | {shares} | {statistics.geometric_mean(medians):.3f} |")


def _share_within(ratios: Sequence[float]) -> str:
    if not ratios:
        return "Needs two turns"
    within = sum(abs(ratio - 1) <= _LIMIT for ratio in ratios)
    return f"{within:,} of {len(ratios):,} ({min(ratios):.3f} to {max(ratios):.3f})"


@click.command(help=__doc__)
@folder_argument
@device_option
@click.option("--log", type=click.Path(path_type=Path), required=True, help="JSONL. Turns in it are not taken again.")
@click.option("--repeats", type=click.IntRange(1), default=16, show_default=True, help="Turns.")
def main(folder: Path, device: str, log: Path, repeats: int) -> None:
    pairs = find_pairs(folder)
    turns = read_log(log, Turn)
    if any(turn.idle.keys() != {pair.name for pair in pairs} for turn in turns):
        raise click.UsageError(f"{log} is of other files than those in {folder}.")
    if len(turns) < repeats:
        with judge_for(pairs, device) as client:
            while len(turns) < repeats:
                turns.append(take_turn(client, pairs))
                append_to_log(log, turns[-1])
                click.echo(f"Turn {len(turns)} of {repeats} is done.")
    files = times_of(turns)
    report_files(files)
    report_kinds(files)


if __name__ == "__main__":
    main()
