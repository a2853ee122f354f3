"""Do a time's intervals cover? Judges each file several times, and compares the pairs of its judgements.

FOLDER has a subfolder for each file, with its reference.py and submission.py. Every judgement prepares its problem
afresh, so that no two of a file share a referee, an empty round or a baseline.
"""

import secrets
import statistics
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from itertools import combinations
from pathlib import Path

import click

import kerneljudge
from benchmarks.logs import append_to_log, read_log
from benchmarks.options import device_option
from benchmarks.pairs import find_pairs, folder_argument
from kerneljudge.contract import Frozen, Timing

_SHORT_US, _PRECISE_FROM_US, _CLOSE = 100, 10, 0.02
_MOST_OFF = 0.05  # beside a neighbour
_NEIGHBOUR = """
import sys, time, torch
size, pause_s = int(sys.argv[1]), float(sys.argv[2])
x = torch.randn(size, size, device="cuda")
print(flush=True)
while True:
    for _ in range(20):
        x @ x
    torch.cuda.synchronize()
    time.sleep(pause_s)
"""
_NEIGHBOURS = [(4096, 0), (4096, 0.1), (1024, 0.001), (1024, 0.03)]  # the size of its products, and its pauses


class Judged(Frozen):
    name: str
    setting: str
    timing: Timing | None
    speedup: float | None
    is_ranked: bool
    message: str


@contextmanager
def spinning(count: int) -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(count):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
        yield


@contextmanager
def busy_gpu(size: int = 4096, pause_s: float = 0) -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", _NEIGHBOUR, str(size), str(pause_s)], stdout=subprocess.PIPE) as other:
        try:
            assert other.stdout is not None
            other.stdout.readline()
            yield
        finally:
            other.kill()


def judge_pair(device: str, log: Path, setting: str, pair: Path) -> None:
    problem = kerneljudge.load_problem(pair / "reference.py")
    unseen = problem.model_copy(update={"reference": f"{problem.reference}\n# {secrets.token_hex()}\n"})
    result = kerneljudge.judge(unseen, pair / "submission.py", device=device)
    row = Judged(
        name=pair.name,
        setting=setting,
        timing=result.cases[0].timing if result.time_us else None,
        speedup=result.speedup,
        is_ranked=bool(result.time_us and not result.disturbance),
        message=result.message,
    )
    append_to_log(log, row)


def overlap(first: Timing, second: Timing) -> bool:
    return abs(first.time_us - second.time_us) <= first.time_us * first.margin + second.time_us * second.margin


def are_close(first: Timing, second: Timing) -> bool:
    return abs(first.time_us - second.time_us) <= _CLOSE * min(first.time_us, second.time_us)


def row_for(title: str, files: Sequence[Sequence[Timing]]) -> str:
    pairs = [pair for timings in files for pair in combinations(timings, 2)]
    times_us = [timing.time_us for timings in files for timing in timings]
    margin = statistics.median(timing.margin for timings in files for timing in timings)
    shares = [sum(holds(*pair) for pair in pairs) / max(len(pairs), 1) for holds in (overlap, are_close)]
    span = f"{min(times_us):,.2f} to {max(times_us):,.2f}"
    return f"| {title} | {span} | ±{margin:.1%} | {len(pairs)} | {shares[0]:.0%} | {shares[1]:.0%} |"


def classes_of(timings: Sequence[Timing]) -> list[str]:
    usual_us = statistics.median(timing.time_us for timing in timings)
    if any(timing.blocking for timing in timings):
        return ["Blocking"]
    names = [f"{'Under' if usual_us < _SHORT_US else 'Over'} {_SHORT_US} µs"]
    if usual_us >= _PRECISE_FROM_US and all(timing.captured for timing in timings):
        names.append(f"Captured, from {_PRECISE_FROM_US} µs")
    return names


def report(rows: Sequence[Judged]) -> None:
    files: dict[str, list[Timing]] = {}
    for row in rows:
        if row.timing is None:
            click.echo(f"{row.name} was not timed: {row.message}")
        elif row.setting != "neighbour":
            files.setdefault(row.name, []).append(row.timing)
    classes: dict[str, list[list[Timing]]] = {}
    click.echo("| | Times, µs | Median interval | Pairs | That overlap | Within 2% |\n|---|--:|--:|--:|--:|--:|")
    for name, timings in files.items():
        click.echo(row_for(name, [timings]))
        for title in ("All", *classes_of(timings)):
            classes.setdefault(title, []).append(timings)
    for title, members in sorted(classes.items()):
        click.echo(row_for(f"{title}: {len(members)} files", members))
    for setting in dict.fromkeys(row.setting for row in rows):
        own = [row for row in rows if row.setting == setting and row.name in files]
        usual_us = {name: statistics.median(timing.time_us for timing in timings) for name, timings in files.items()}
        errors = [abs(row.timing.time_us / usual_us[row.name] - 1) for row in own if row.is_ranked and row.timing]
        click.echo(
            f"{setting}: {len(errors)} of {len(own)} times would be ranked. {sum(off > _MOST_OFF for off in errors)} "
            f"are over {_MOST_OFF:.0%} off their file's median, and the furthest is {max(errors, default=0):.1%}."
        )


@click.command(help=__doc__)
@folder_argument
@device_option
@click.option("--log", type=click.Path(path_type=Path), required=True, help="JSONL. The report takes in all of it.")
@click.option("--idle", default=5, show_default=True, help="Judgements of each file, one at a time.")
@click.option("--loaded", default=5, show_default=True, help="Judgements of each file, with all files sent at once.")
@click.option("--busy", default=0, help="Processes that keep the host's cores busy during the loaded ones.")
@click.option("--beside", default=0, help="Judgements in all, beside four kinds of program that use the GPU.")
def main(folder: Path, device: str, log: Path, idle: int, loaded: int, busy: int, beside: int) -> None:
    pairs = find_pairs(folder)
    run = partial(judge_pair, device, log)
    for pair in pairs * idle:
        run("idle", pair)
    with spinning(busy) if loaded else nullcontext(), ThreadPoolExecutor(len(pairs)) as pool:
        list(pool.map(partial(run, "loaded"), pairs * loaded))
    for first, neighbour in enumerate(_NEIGHBOURS if beside else ()):
        with busy_gpu(*neighbour):
            for number in range(first, beside, len(_NEIGHBOURS)):
                run("neighbour", pairs[number * 7 % len(pairs)])
    report(read_log(log, Judged))


if __name__ == "__main__":
    main()
