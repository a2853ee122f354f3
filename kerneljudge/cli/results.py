from pathlib import Path

import click

from kerneljudge.batches import tables
from kerneljudge.batches.journal import read_samples
from kerneljudge.batches.report import html_report
from kerneljudge.batches.sources import BatchError
from kerneljudge.batches.summary import Sample, Summary, summarise
from kerneljudge.cli import options
from kerneljudge.cli.terminal import answer, bad_argument, say, show_json, show_table

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.group()
def results() -> None:
    """Read the results files that `batch` writes."""


@results.command()
@click.argument("file", type=_FILE)
@options.as_json
def summary(file: Path, as_json: bool) -> None:
    """Show pass@k, fast_p and speedups, by level and by problem."""
    found = summarise(_read(file, "FILE"))
    if as_json:
        show_json(found)
        return
    show_summary(found)
    click.echo()
    show_table(*tables.problem_table(found), "")


@results.command()
@click.argument("old", type=_FILE)
@click.argument("new", type=_FILE)
@options.as_json
def compare(old: Path, new: Path, as_json: bool) -> None:
    """Set two runs side by side, on the problems that both have."""
    found = tables.compare(_read(old, "OLD"), _read(new, "NEW"))
    if as_json:
        show_json(found)
        return
    if not found.old.problems:
        raise click.ClickException("The two runs have no judged problem in common.")
    if found.only_old or found.only_new:
        say(f"Left out: {len(found.only_old):,} old problem(s) and {len(found.only_new):,} new one(s).")
    show_table(*tables.comparison_table(found), "")
    click.echo()
    show_table(*tables.changes_table(found), "No problem's results have changed.")


@results.command()
@click.argument("file", type=_FILE)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The page to write.  [default: FILE, with .html added]",
)
@options.as_json
def report(file: Path, out: Path | None, as_json: bool) -> None:
    """Write one HTML page with the summary and plots."""
    out = out or file.with_name(f"{file.name}.html")
    if out.exists() and out.samefile(file):
        raise click.BadParameter("That is the results file itself.", param_hint="--out")
    page = html_report(file.name, _read(file, "FILE"))
    try:
        out.write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise click.ClickException(f"Cannot write {out}: {error.strerror}.") from error
    answer({"report": str(out)}, f"The report is in {out}", as_json)


def show_summary(found: Summary) -> None:
    say("\n".join(tables.counts_in_words(found)))
    show_table(*tables.level_table(found), "")


def _read(file: Path, argument: str) -> list[Sample]:
    try:
        return list(read_samples(file).values())
    except BatchError as error:
        raise bad_argument(argument, error) from error
