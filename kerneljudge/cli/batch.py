import hashlib
import json
import re
import socket
import sys
from collections.abc import Generator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import click
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from kerneljudge.batches.journal import Journal
from kerneljudge.batches.local import run_locally
from kerneljudge.batches.running import held_on_service, run_on_service
from kerneljudge.batches.sources import BatchError, read_batch
from kerneljudge.cli import options
from kerneljudge.cli.connection import connect
from kerneljudge.cli.extras import needs_extra
from kerneljudge.cli.results import show_summary
from kerneljudge.cli.terminal import bad_argument, plain, say, show_json
from kerneljudge.contract import DeviceKind, Mode, ProblemError
from kerneljudge.contract.batch import Item, ItemResult


@click.command()
@click.argument("source", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="JSON Lines.  [default: ./SOURCE.results.jsonl]"
)
@click.option("--local", is_flag=True, help="Judge on this machine, with no service.")
@click.option(
    "--references", type=click.Path(exists=True, file_okay=False, path_type=Path), help="A KernelBench checkout."
)
@click.option("--device", help="`cuda`, `cpu`, or one of the service's models. Default: a GPU, if there is one.")
@options.mode
@options.as_json
def batch(
    source: Path, out: Path | None, local: bool, references: Path | None, device: str | None, mode: str, as_json: bool
) -> None:
    """Judge many submissions, and report pass@k and fast_p. Run it again to resume.

    SOURCE is JSON Lines, or a JSON array, of items with `source`, and `problem` or `reference`; a folder whose
    subfolders hold reference.py and submission.py; or a KernelBench run folder, with --references.
    Exits with 0 once every item has a result, 1 if some were cancelled, and 3 if any met a fault of the judge.
    """
    out, console = out or Path(f"{source.resolve().stem}.results.jsonl"), Console(stderr=True, highlight=False)
    try:
        work = read_batch(source, references=references, mode=Mode(mode))
        journal = Journal(out, work)
        with ExitStack() as stack:
            if local:
                lines = _locally(journal.remaining, device, work.places)
            else:
                client = stack.enter_context(connect())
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
            if not local and journal.has_held_times:
                for line in held_on_service(client, id):
                    journal.note_review(line)
    except (BatchError, ProblemError) as error:
        raise bad_argument("SOURCE", error) from error
    except OSError as error:
        raise click.ClickException(f"Cannot write {out}: {error.strerror}. Run this again to resume.") from error
    summary = journal.score
    if as_json:
        show_json(summary)
    else:
        show_summary(summary)
        if journal.done < journal.total:
            say(f"{journal.total - journal.done:,} were cancelled.")
        say(f"The results are in {out}")
    sys.exit(3 if summary.judge_errors else int(journal.done < journal.total))


def _locally(items: Sequence[Item], device: str | None, places: Mapping[str, str]) -> Generator[ItemResult, None, None]:
    if device not in (None, *DeviceKind) and not re.fullmatch(r"cuda:\d{1,4}", device or ""):
        raise click.BadParameter("With --local it is `cuda` for all GPUs, `cuda:N` or `cpu`.", param_hint="--device")
    with needs_extra("worker"):
        from kerneljudge.pipeline import DeviceUnavailable
    try:
        yield from run_locally(items, device, places=places)
    except DeviceUnavailable as error:
        raise click.ClickException(str(error)) from error
