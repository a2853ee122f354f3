"""The judge beside the stock flow (stock_flow.py), in one run: upload to verdict, and submissions an hour.

FOLDER has a subfolder for each file, with its reference.py and submission.py. The baseline runs them with no sandbox,
so give it only files that you trust. The build cache is emptied of submissions, so that every source is new.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import click

from benchmarks.cache import forget_builds
from benchmarks.memory import peak_memory
from benchmarks.pairs import find_pairs, folder_argument
from benchmarks.service import service
from kerneljudge import load_problem
from kerneljudge.client import Client
from kerneljudge.contract import Frozen, bundled_folder

_BASELINE_AT_ONCE, _BASELINE_LIMIT_S = 16, 600
_LOAD_LIMIT, _IDLE_REPEATS = 0.02, 3
_ON_DEVICE = ("preparing", "baseline", "checking", "timing")
_FIRST_FILES = {  # they have the kit built
    "cuda": bundled_folder() / "softmax/submissions/accepted/cuda_row_in_registers.py",
    "cpu": bundled_folder() / "softmax/submissions/accepted/cpp_rows.py",
}


class Run(Frozen):
    verdict: str
    seconds: float
    phases_s: dict[str, float] = {}
    time_us: float | None = None
    is_blocking: bool = False
    message: str = ""


class Paired(Frozen):
    name: str
    judge: Run
    baseline: Run | None


def run_judge(client: Client, pair: Path) -> Run:
    began = time.monotonic()
    result = client.wait(client.submit(_slug(pair), pair / "submission.py").id).result
    assert result is not None
    phases_s = {phase.value: seconds for phase, seconds in result.phases_s.items()}
    seconds = time.monotonic() - began
    return Run(
        verdict=result.verdict,
        seconds=seconds,
        phases_s=phases_s,
        time_us=result.time_us,
        is_blocking=any(case.timing and case.timing.blocking for case in result.cases),
        message=result.message,
    )


def run_baseline(device: str, pair: Path) -> Run:
    with tempfile.TemporaryDirectory() as caches:
        environment = os.environ | dict.fromkeys(("TORCH_EXTENSIONS_DIR", "TRITON_HOME"), caches)
        files = [Path(__file__).with_name("stock_flow.py"), pair / "reference.py", pair / "submission.py"]
        command, began = ["timeout", str(_BASELINE_LIMIT_S), sys.executable, *map(str, files), device], time.monotonic()
        done = subprocess.run(command, cwd=caches, env=environment, capture_output=True, text=True, check=False)
        said = json.loads(done.stdout.splitlines()[-1]) if done.returncode == 0 else {"verdict": "failed"}
        return Run(seconds=time.monotonic() - began, **said)


def one_at_a_time(
    client: Client, pairs: Sequence[Path], paired: Sequence[Path], device: str, log: Path
) -> list[Paired]:
    logged = map(Paired.model_validate_json, log.read_text().splitlines() if log.exists() else [])
    done = {row.name: row for row in logged}
    for pair in pairs:
        if pair.name not in done:
            judged = run_judge(client, pair)
            row = Paired(name=pair.name, judge=judged, baseline=run_baseline(device, pair) if pair in paired else None)
            done[pair.name] = row
            with log.open("a") as file:
                print(row.model_dump_json(), file=file)
            other = f"; baseline {row.baseline.verdict} in {row.baseline.seconds:.1f} s" if row.baseline else ""
            click.echo(f"{pair.name}: {row.judge.verdict} in {row.judge.seconds:.1f} s{other}")
    return [done[pair.name] for pair in pairs]


def all_at_once(name: str, run: Callable[[Path], Run], pairs: Sequence[Path], at_once: int) -> tuple[list[Run], float]:
    with peak_memory() as peaks, ThreadPoolExecutor(at_once) as pool:
        began = time.monotonic()
        runs = list(pool.map(run, pairs))
        hourly = len(pairs) * 3600 / (time.monotonic() - began)
    verdicts = dict(Counter(each.verdict for each in runs))
    click.echo(f"{name}: {hourly:,.0f} an hour, peak memory in MiB {peaks}, {verdicts}")
    return runs, hourly


def summarise(name: str, runs: Sequence[Run]) -> float:
    phases = dict.fromkeys(phase for run in runs for phase in run.phases_s)
    medians = ", ".join(
        f"{phase} {statistics.median(run.phases_s.get(phase, 0) for run in runs):.2f}" for phase in phases
    )
    on_device_s = statistics.median(sum(run.phases_s.get(phase, 0) for phase in _ON_DEVICE) for run in runs)
    median_s = statistics.median(run.seconds for run in runs)
    click.echo(f"{name}: median {median_s:.2f} s, {on_device_s:.2f} s of it on the device ({medians})")
    return median_s


def compare_times(client: Client, pair: Path, idle: Run, loaded: Run) -> None:
    """A time that moved is taken again on the idle judge, to tell the load's effect from chance."""
    if not (idle.time_us and loaded.time_us):
        return
    ratio, mode = loaded.time_us / idle.time_us, ", blocking" if loaded.is_blocking else ""
    click.echo(f"{pair.name}: {idle.time_us:,.2f} µs when idle, {ratio:.3f} of that under load{mode}")
    if abs(ratio - 1) > _LOAD_LIMIT:
        again = [(run_judge(client, pair).time_us or 0) / idle.time_us for _ in range(_IDLE_REPEATS)]
        click.echo(f"  and idle again: {', '.join(f'{each:.3f}' for each in again)}")


@click.command(help=__doc__)
@folder_argument
@click.option("--device", type=click.Choice(["cuda", "cpu"]), default="cuda", show_default=True)
@click.option(
    "--log", type=click.Path(path_type=Path), required=True, help="JSONL. Pairs that are in it are not run again."
)
@click.option("--paired", default=8, show_default=True, help="How many files, drawn at random, get a baseline too.")
@click.option("--load", is_flag=True, help="Then send all the files at once, and run the baseline 16 at a time.")
def main(folder: Path, device: str, log: Path, paired: int, load: bool) -> None:
    pairs, began = find_pairs(folder), time.monotonic()
    problems = [load_problem(pair / "reference.py").model_copy(update={"slug": _slug(pair)}) for pair in pairs]
    softmax = load_problem("softmax")
    plain = softmax.manifest.model_copy(update={"torch_compile": False})
    first = softmax.model_copy(update={"slug": "first", "manifest": plain})
    with service([first, *problems], device) as (client, _):
        client.wait(client.submit(first.slug, _FIRST_FILES[device]).id)
        click.echo(f"One-off start, with a first judgement: {time.monotonic() - began:.1f} s")
        forget_builds()
        rows = one_at_a_time(client, pairs, random.Random(0).sample(pairs, min(paired, len(pairs))), device, log)
        summarise("Judge", [row.judge for row in rows])
        if stock := [row.baseline for row in rows if row.baseline]:
            judge_s = summarise("Judge, on the paired files", [row.judge for row in rows if row.baseline])
            click.echo(f"The judge is {summarise('Baseline', stock) / judge_s:.1f} times as fast.")
        if not load:
            return
        forget_builds()
        loaded, hourly = all_at_once("Judge", partial(run_judge, client), pairs, min(len(pairs), 32))
        summarise("Judge, under load", loaded)
        for pair, row, run in zip(pairs, rows, loaded, strict=True):
            compare_times(client, pair, row.judge, run)
    stock, stock_hourly = all_at_once("Baseline", partial(run_baseline, device), pairs, _BASELINE_AT_ONCE)
    # A short run ends with most of the 16 idle, which a long one would not.
    steady = min(_BASELINE_AT_ONCE, len(pairs)) * 3600 / statistics.mean(run.seconds for run in stock)
    click.echo(f"The judge does {hourly / stock_hourly:.1f} times as many.")
    click.echo(f"With no idle end the baseline would do {steady:,.0f}, and the judge {hourly / steady:.1f} times that.")


def _slug(pair: Path) -> str:
    return "pair-" + "".join(letter if letter.isascii() and letter.isalnum() else "_" for letter in pair.name)


if __name__ == "__main__":
    main()
