"""The judge beside the stock flow (stock_flow.py), in one run: upload to verdict, one file at a time, on a problem that
is prepared.

FOLDER has a subfolder for each file, with its reference.py and submission.py. The baseline runs them with no sandbox,
so give it only files that you trust. The build cache is emptied of submissions, so that every source is new.
"""

import random
import statistics
from collections.abc import Sequence
from pathlib import Path

import click

from benchmarks.logs import append_to_log, read_log
from benchmarks.options import device_option
from benchmarks.pairs import find_pairs, folder_argument
from benchmarks.runs import Run, judge_for, list_phases, require_working, run_baseline, run_judge, start_baseline
from kerneljudge.client import Client
from kerneljudge.contract import Frozen

_ON_DEVICE = ("preparing", "baseline", "checking", "timing")


class Paired(Frozen):
    name: str
    judge: Run
    baseline: Run | None


def one_at_a_time(
    client: Client, pairs: Sequence[Path], paired: Sequence[Path], device: str, log: Path
) -> list[Paired]:
    done = {row.name: row for row in read_log(log, Paired)}
    for pair in pairs:
        if pair.name not in done:
            judged = run_judge(client, pair)
            row = Paired(name=pair.name, judge=judged, baseline=run_baseline(device, pair) if pair in paired else None)
            done[pair.name] = row
            append_to_log(log, row)
            other = f"; baseline {row.baseline.verdict} in {row.baseline.seconds:.1f} s" if row.baseline else ""
            click.echo(f"{pair.name}: {row.judge.verdict} in {row.judge.seconds:.1f} s{other}")
    return [done[pair.name] for pair in pairs]


def summarise(name: str, runs: Sequence[Run]) -> float:
    phases = dict.fromkeys(phase for run in runs for phase in run.phases_s)
    medians = list_phases({phase: statistics.median(run.phases_s.get(phase, 0) for run in runs) for phase in phases})
    on_device_s = statistics.median(sum(run.phases_s.get(phase, 0) for phase in _ON_DEVICE) for run in runs)
    median_s = statistics.median(run.seconds for run in runs)
    click.echo(f"{name}: median {median_s:.2f} s, {on_device_s:.2f} s of it on the device ({medians})")
    return median_s


@click.command(help=__doc__)
@folder_argument
@device_option
@click.option(
    "--log", type=click.Path(path_type=Path), required=True, help="JSONL. Pairs that are in it are not run again."
)
@click.option("--paired", default=8, show_default=True, help="How many files, drawn at random, get a baseline too.")
def main(folder: Path, device: str, log: Path, paired: int) -> None:
    pairs = find_pairs(folder)
    start_baseline()
    with judge_for(pairs, device) as client:
        rows = one_at_a_time(client, pairs, random.Random(0).sample(pairs, min(paired, len(pairs))), device, log)
        summarise("Judge", [row.judge for row in rows])
        if stock := [row.baseline for row in rows if row.baseline]:
            require_working(stock)
            judge_s = summarise("Judge, on the paired files", [row.judge for row in rows if row.baseline])
            click.echo(f"The judge is {summarise('Baseline', stock) / judge_s:.1f} times as fast.")
            ratios = [row.baseline.seconds / row.judge.seconds for row in rows if row.baseline]
            click.echo(f"File by file: median {statistics.median(ratios):.1f}, {min(ratios):.1f} to {max(ratios):.1f}.")


if __name__ == "__main__":
    main()
