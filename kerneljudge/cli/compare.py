from http import HTTPStatus
from pathlib import Path

import click
from rich.console import Console

from kerneljudge.cli import options
from kerneljudge.cli.connection import connect
from kerneljudge.cli.escape import allow_own_escape
from kerneljudge.cli.judge import judge_here, local_problem
from kerneljudge.cli.terminal import bad_argument, plain, say, show_json, show_table
from kerneljudge.client import Client, ClientError
from kerneljudge.contract import Mode, UnusableSubmission
from kerneljudge.contract.comparison import Comparison, Files, Side, compare_sides
from kerneljudge.contract.sizes import Sizes
from kerneljudge.contract.uploads import read_submission

_DIFF_STYLES = {"+": "green", "-": "red", "@": "dim"}


@click.command()
@click.argument("first")
@click.argument("second")
@click.option("--problem", help="Take FIRST and SECOND as files, and judge them on this machine against this problem.")
@options.local_device
@options.entry
@options.sizes
@allow_own_escape
@options.as_json
def compare(
    first: str,
    second: str,
    problem: str | None,
    device: str | None,
    entry: str | None,
    sizes: Sizes | None,
    as_json: bool,
) -> None:
    """Compare two submissions' times and sources.

    FIRST and SECOND are ids on the service. A difference is called real where the intervals do not overlap.
    """
    if problem:
        loaded = local_problem(problem, sizes)
        sources = [_read(name) for name in (first, second)]
        sides = [
            Side(name, judge_here(loaded, Path(name), device, Mode.RANKED, entry, sizes, torch_compile=False), source)
            for name, source in zip((first, second), sources, strict=True)
        ]
    elif device or entry or sizes or Path(first).exists():
        raise click.UsageError("To judge two files here, name their problem with --problem.")
    else:
        with connect() as client:
            sides = [Side.of_submission(client.wait(id), _source_if_shown(client, id)) for id in (first, second)]
    comparison = compare_sides(*sides)
    if as_json:
        show_json(comparison)
    else:
        _show(comparison)


def _read(name: str) -> Files:
    try:
        return read_submission(Path(name)).files
    except (OSError, UnusableSubmission) as error:
        raise bad_argument(name, error) from error


def _source_if_shown(client: Client, id: str) -> Files | None:
    try:
        return read_submission(client.archive(id)).files
    except ClientError as error:
        if error.status not in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            raise
    return None


def _show(comparison: Comparison) -> None:
    say(comparison.message)
    if comparison.times:
        rows = [(pair.case or "(all)", pair.first.words, pair.second.words, pair.words) for pair in comparison.times]
        show_table(("case", ">first", ">second", "the second is"), rows, "")
    say(f"\n{comparison.why_no_diff or ''}".rstrip("\n"))
    console = Console(highlight=False)
    for line in comparison.diff:
        console.print(plain(line, _DIFF_STYLES.get(line[:1], "")), soft_wrap=True)
