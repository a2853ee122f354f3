"""Submissions an hour: the judge beside the stock flow (stock_flow.py) run 16 at a time, in one run.

FOLDER has a subfolder for each file, with its reference.py and submission.py. They are sent in a shuffled order. The
baseline runs them with no sandbox, so give it only files that you trust. The build cache is emptied of submissions.
"""

import random
import statistics
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import click

from benchmarks.memory import peak_memory
from benchmarks.options import device_option
from benchmarks.pairs import find_pairs, folder_argument
from benchmarks.runs import ALONE_ON_DEVICE, UPLOADS_AT_ONCE, Run, judge_for, list_phases, run_baseline, run_judge

_BASELINE_AT_ONCE = 16


def all_at_once(name: str, run: Callable[[Path], Run], pairs: Sequence[Path], at_once: int) -> tuple[list[Run], float]:
    def run_and_tell(pair: Path) -> Run:
        done = run(pair)
        phases = list_phases(done.phases_s)
        click.echo(f"{time.monotonic() - began:6.1f} s  {pair.name}: {done.verdict} in {done.seconds:.1f} s ({phases})")
        return done

    with peak_memory() as peaks, ThreadPoolExecutor(at_once) as pool:
        began = time.monotonic()
        runs = list(pool.map(run_and_tell, pairs))
        hourly = len(pairs) * 3600 / (time.monotonic() - began)
    verdicts = dict(Counter(each.verdict for each in runs))
    click.echo(f"{name}: {hourly:,.0f} an hour, peak memory in MiB {peaks}, {verdicts}")
    return runs, hourly


def report_turns(runs: Sequence[Run], hourly: float) -> None:
    """Judgements take turns on the device, so these means bound the rate."""
    means_s = {phase: statistics.mean(run.phases_s.get(phase, 0) for run in runs) for phase in ALONE_ON_DEVICE}
    if alone_s := sum(means_s.values()):
        click.echo(
            f"A file takes {3600 / hourly:.2f} s, and is alone on the device for {alone_s:.2f} s "
            f"({list_phases(means_s)}), which allows {3600 / alone_s:,.0f} an hour."
        )


@click.command(help=__doc__)
@folder_argument
@device_option
@click.option("--paired", type=click.IntRange(1), help="How many of the files the baseline gets too.  [default: all]")
def main(folder: Path, device: str, paired: int | None) -> None:
    pairs = find_pairs(folder)
    random.Random(0).shuffle(pairs)
    with judge_for(pairs, device) as client:
        judged, hourly = all_at_once("Judge", partial(run_judge, client), pairs, UPLOADS_AT_ONCE)
    report_turns(judged, hourly)
    stock, stock_hourly = all_at_once("Baseline", partial(run_baseline, device), pairs[:paired], _BASELINE_AT_ONCE)
    # A short run ends with most of the 16 idle, which a long one would not.
    steady = min(_BASELINE_AT_ONCE, len(stock)) * 3600 / statistics.mean(run.seconds for run in stock)
    click.echo(f"The judge does {hourly / stock_hourly:.1f} times as many.")
    click.echo(f"With no idle end the baseline would do {steady:,.0f}, and the judge {hourly / steady:.1f} times that.")


if __name__ == "__main__":
    main()
