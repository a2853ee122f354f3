import hashlib
import json
import re
import socket
import sys
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

import click
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from kerneljudge.batches import eval_results as kernelbench
from kerneljudge.batches.journal import Journal, read_lines
from kerneljudge.batches.local import run_locally
from kerneljudge.batches.running import held_on_service, run_on_service
from kerneljudge.batches.sources import BatchError, read_batch
from kerneljudge.cli import options
from kerneljudge.cli.connection import connect
from kerneljudge.cli.escape import allow_own_escape
from kerneljudge.cli.extras import needs_extra
from kerneljudge.cli.results import show_summary
from kerneljudge.cli.sizing import Sizing
from kerneljudge.cli.terminal import bad_argument, plain, say, show_json
from kerneljudge.contract import DeviceKind, Mode, Precision, ProblemError


@click.command()
@click.argument("source", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The results file, in JSON Lines.  [default: ./SOURCE.results.jsonl]",
)
@click.option("--local", is_flag=True, help="Judge on this machine, with no service.")
@click.option(
    "--jobs",
    type=click.IntRange(1, 1024),
    help="With --local: how many files compile at once.  [default: one for each core]",
)
@click.option(
    "--references",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A KernelBench checkout, or the folder that `problem import` has made of one.",
)
@click.option(
    "--eval-results",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write KernelBench's eval_results.json.",
)
@click.option(
    "--precision",
    type=click.Choice([each.value for each in Precision]),
    help="The references' precision. fp16 and bf16 cast floating inputs and weights.  [default: pytorch]",
)
@click.option("--needs-custom-kernel", is_flag=True, default=None, help="Refuse a file that runs no kernel of its own.")
@click.option("--build-s", type=click.FloatRange(0, 1e6, min_open=True), help="The limit on compiling, in seconds.")
@click.option(
    "--run-s",
    type=click.FloatRange(0, 1e6, min_open=True),
    help="The limit on a submission's running time, in seconds.",
)
@click.option("--memory-mib", type=click.IntRange(256), help="The limit on host memory, in MiB.")
@click.option("--fit", is_flag=True, help="Shrink the references that are too large for the device.")
@click.option(
    "--gpu-gib", type=click.FloatRange(0.1, 1e4), help="Shrink the references to fit a GPU with this much memory."
)
@click.option("--device", help="`cuda`, `cpu`, or one of the service's models. Default: a GPU, if there is one.")
@options.mode
@allow_own_escape
@options.as_json
def batch(
    source: Path,
    out: Path | None,
    local: bool,
    jobs: int | None,
    references: Path | None,
    eval_results: Path | None,
    precision: str | None,
    needs_custom_kernel: bool | None,
    build_s: float | None,
    run_s: float | None,
    memory_mib: int | None,
    fit: bool,
    gpu_gib: float | None,
    device: str | None,
    mode: str,
    as_json: bool,
) -> None:
    """Judge many submissions, and report pass@k and fast_p. Run it again to resume.

    SOURCE is JSON Lines, or a JSON array, of items with `source`, and `problem` or `reference`; a folder whose
    subfolders hold reference.py and submission.py; or a KernelBench run folder, with --references.
    Exits with 0 once every item has a result, 1 if some were cancelled, and 3 if any met a fault of the judge.
    """
    out, console = out or Path(f"{source.resolve().stem}.results.jsonl"), Console(stderr=True, highlight=False)
    limits = _given(build_s=build_s, run_s=run_s, memory_mib=memory_mib)
    rules = _given(precision=precision, needs_custom_kernel=needs_custom_kernel, limits=limits or None)
    read = partial(read_batch, source, references=references, mode=Mode(mode), rules=rules)
    if jobs and not local:
        raise click.UsageError("--jobs needs --local.")
    if eval_results and eval_results.resolve() in (out.resolve(), source.resolve()):
        raise click.BadParameter("That is the batch, or its results file.", param_hint="--eval-results")
    if local:
        _check_device(device)
    try:
        work = read()
        if eval_results:
            kernelbench.number_samples(work)
        with ExitStack() as stack:
            client = None if local else stack.enter_context(connect())
            sizing = Sizing(client, device, lambda note: console.print(plain(note)))
            if fit or gpu_gib:
                work = read(resize=sizing.resizer(work, gpu_gib))
            journal = Journal(out, work)
            sizing.require_fit(journal.remaining, work.places)
            if client is None:
                lines = run_locally(journal.remaining, device, places=work.places, jobs=jobs)
            else:
                # One results file has one batch, so that running this again sends only what has changed.
                identity = json.dumps([socket.gethostname(), str(out.resolve()), device])
                id = client.open_batch(hashlib.sha256(identity.encode()).hexdigest()).id
                console.print(plain(f"Batch {id} goes on if you stop this. To end it: kerneljudge cancel --batch {id}"))
                lines = run_on_service(
                    client, id, journal.remaining, device, lambda why: console.print(plain(why)), places=work.places
                )
            bar = stack.enter_context(Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console))
            task = bar.add_task("judged", total=journal.total, completed=journal.done)
            for line in stack.enter_context(closing(lines)):
                journal.add(line)
                bar.update(task, completed=journal.done)
            if client and journal.has_held_times:
                for line in held_on_service(client, id):
                    journal.note_review(line)
        if eval_results:
            kernelbench.write(eval_results, work, (line for line in read_lines(out) if journal.has_result(line.name)))
    except (BatchError, ProblemError) as error:
        raise bad_argument("SOURCE", error) from error
    except OSError as error:
        raise click.ClickException(
            f"Cannot write {error.filename or out}: {error.strerror}. Run this again to resume."
        ) from error
    summary = journal.score
    if as_json:
        show_json(summary)
    else:
        show_summary(summary)
        if journal.done < journal.total:
            say(f"{journal.total - journal.done:,} were cancelled.")
        say(f"The results are in {out}")
    sys.exit(3 if summary.judge_errors else int(journal.done < journal.total))


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _check_device(device: str | None) -> None:
    if device not in (None, *DeviceKind) and not re.fullmatch(r"cuda:\d{1,4}", device or ""):
        raise click.BadParameter("With --local it is `cuda` for all GPUs, `cuda:N` or `cpu`.", param_hint="--device")
    with needs_extra("worker"):
        from kerneljudge.pipeline import DeviceUnavailable, describe_device
    try:
        describe_device(device)
    except DeviceUnavailable as error:
        raise click.ClickException(str(error)) from error
