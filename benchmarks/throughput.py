"""Files an hour: `batch --local` beside the stock flow (stock_flow.py) run 16 at a time, in one run.

FOLDER has a subfolder for each file, with its reference.py and submission.py. Both sides have imported PyTorch before
their clocks start, and have never seen a file or a problem. The baseline runs the files with no sandbox, so give it
only those that you trust.
"""

import random
import secrets
import statistics
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import tee
from pathlib import Path

import click

import kerneljudge
from benchmarks.cache import forget_builds
from benchmarks.memory import peak_memory
from benchmarks.options import device_option
from benchmarks.pairs import find_pairs, folder_argument
from benchmarks.runs import FIRST_FILES, list_phases, require_working, run_baseline, start_baseline
from kerneljudge.batches.local import run_locally
from kerneljudge.contract import Result
from kerneljudge.contract.batch import Item
from kerneljudge.runtime import fallbacks
from kerneljudge.runtime.device_host import open_host

_BASELINE_AT_ONCE = 16


def items_of(pairs: Sequence[Path]) -> list[Item]:
    unseen = f"\n# {secrets.token_hex()}\n"  # so that no audit is in the cache
    return [
        Item(
            name=pair.name,
            source=(pair / "submission.py").read_text(),
            reference=(pair / "reference.py").read_text() + unseen,
        )
        for pair in pairs
    ]


def hourly(side: str, verdicts: Iterable[str]) -> float:
    with peak_memory() as peaks:
        began = time.monotonic()
        counts = Counter(map(str, verdicts))
        seconds = time.monotonic() - began
    rate = counts.total() * 3600 / seconds
    click.echo(f"{side}: {counts.total()} in {seconds:.1f} s, {rate:,.0f} an hour, {dict(counts)}, peak MiB {peaks}")
    return rate


def compare_alone(items: Sequence[Item], together: dict[str, Result], device: str, count: int) -> None:
    timed = [item for item in items if together[item.name].time_us]
    holds = []
    for item in random.Random(0).sample(timed, min(count, len(timed))):
        (line,) = run_locally([item], device)
        alone, batched = line.result, together[item.name]
        if alone.time_us and batched.time_us:
            holds.append(abs(alone.time_us - batched.time_us) <= (alone.margin_us or 0) + (batched.margin_us or 0))
            click.echo(f"{item.name}: {batched.time_us:,.2f} µs in the batch, and {alone.time_us:,.2f} µs alone")
    click.echo(f"{sum(holds)} of {len(holds)} intervals in the batch overlap that of the file alone.")


@click.command(help=__doc__)
@folder_argument
@device_option
@click.option("--paired", type=click.IntRange(0), help="How many of the files the baseline gets too.  [default: all]")
@click.option("--alone", default=0, help="How many of the files are then judged again, one at a time.")
def main(folder: Path, device: str, paired: int | None, alone: int) -> None:
    pairs = find_pairs(folder)
    items = items_of(pairs)
    start_baseline()
    kerneljudge.judge("softmax", FIRST_FILES[device], device=device, torch_compile=False)
    forget_builds()
    results: dict[str, Result] = {}
    lines = run_locally(items, device)
    judge_rate = hourly("Judge", (results.setdefault(line.name, line.result).verdict for line in lines))
    phases = dict.fromkeys(phase for result in results.values() for phase in result.phases_s)
    means_s = {
        str(phase): statistics.mean(each.phases_s.get(phase, 0) for each in results.values()) for phase in phases
    }
    click.echo(f"A file's mean seconds: {list_phases(means_s)}. Fallbacks: {fallbacks.counts()}")
    if times_us := [result.time_us for result in results.values() if result.time_us]:
        click.echo(
            f"Calls in µs: {min(times_us):,.1f} to {max(times_us):,.1f}, median {statistics.median(times_us):,.1f}"
        )
    if alone:
        compare_alone(items, results, device, alone)
    if chosen := random.Random(0).sample(pairs, len(pairs))[:paired]:
        open_host(device).scheduler.close_idle()  # so that the baseline has all of the memory
        with ThreadPoolExecutor(_BASELINE_AT_ONCE) as pool:
            runs, kept = tee(pool.map(partial(run_baseline, device), chosen))
            stock_rate = hourly("Baseline", (run.verdict for run in runs))
        require_working(list(kept))
        click.echo(f"The judge does {judge_rate / stock_rate:.2f} times as many.")


if __name__ == "__main__":
    main()
