import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kerneljudge import quotas
from kerneljudge.cli import options
from kerneljudge.cli.extras import needs_extra
from kerneljudge.cli.problem.check import in_words
from kerneljudge.cli.terminal import bad_argument, say, show_json
from kerneljudge.contract import CheckReport, Frozen, ProblemError, save_package

if TYPE_CHECKING:
    from kerneljudge.authoring.importers import Imported


class _Row(Frozen):
    source: Path
    folder: Path | None = None
    error: str | None = None
    skipped: str | None = None
    notes: list[str] = []
    report: CheckReport | None = None


@click.command(name="import")
@click.argument("source", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    help="The folder to put the problems in.  [default: .]",
)
@click.option(
    "--reference",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="For mlu-ops: the file that defines the reference Model.",
)
@click.option(
    "--gpu-gib", type=click.FloatRange(0.1, 1e4), help="Shrink the sizes to fit a card with this much memory."
)
@click.option(
    "--check/--no-check", default=True, show_default=True, help="Check each imported problem, and list the flawed ones."
)
@options.local_device
@options.as_json
def import_problems(
    source: Path,
    out: Path,
    reference: Path | None,
    gpu_gib: float | None,
    check: bool,
    device: str | None,
    as_json: bool,
) -> None:
    """Make a problem folder of each problem in SOURCE.

    SOURCE is a KernelBench file, level or checkout, a GPUCodeForces folder or a tree of them, a problem or a
    checkout of GPU MODE, FlashInfer-Bench or SOL-ExecBench, or an mlu-ops case file.
    A flawed problem is imported too. Exits with 1 if one could not be read or written.
    """
    with needs_extra("worker"):
        from kerneljudge.authoring.check import check_problem
        from kerneljudge.authoring.importers import find_imports
        from kerneljudge.pipeline import DeviceUnavailable
    try:
        found = find_imports(source, reference=reference, gpu_gib=gpu_gib)
    except ProblemError as error:
        raise bad_argument("SOURCE", error) from error

    def tell(text: str) -> None:
        say(text, err=as_json)

    def checked(row: _Row) -> _Row:
        return row.model_copy(update={"report": check_problem(row.folder, device=device)}) if row.folder else row

    pool, rows = ThreadPoolExecutor(min(quotas.cores(), 8)), []
    try:
        for row in pool.map(lambda path: _import(path, found[path], out), found):
            rows.append(row)
            ending = f"not imported: {row.error}" if row.error else f"skipped: {row.skipped}"
            tell("\n  ".join([f"imported: {row.folder}" if row.folder else ending, *row.notes]))
        for index, row in enumerate(pool.map(checked, rows) if check else ()):
            rows[index] = row
            if report := row.report:
                label = "passed" if report.passed else "flawed" if report.flaws else "not checked"
                lines = [*map(in_words, report.flaws), *(f"warning: {in_words(each)}" for each in report.warnings)]
                tell("\n  ".join(filter(None, [f"{label}: {row.folder}", report.judge_error, *lines])))
    except DeviceUnavailable as error:
        raise click.ClickException(str(error)) from error
    finally:
        pool.shutdown(cancel_futures=True)
    flawed = [row.report.problem for row in rows if row.report and row.report.flaws]
    summary = f"Flawed, {len(flawed)}: {', '.join(flawed)}" if flawed else "" if check else "None was checked."
    tell(f"Imported {sum(row.folder is not None for row in rows)} of {len(rows)}. {summary}".rstrip())
    if as_json:
        show_json(rows)
    sys.exit(int(any(row.error for row in rows)))


def _import(source: Path, read: Callable[[], "Imported"], out: Path) -> _Row:
    from kerneljudge.authoring.importers import Skipped

    try:
        imported = read()
        save_package(imported.package, folder := out / imported.package.problem.slug)
    except Skipped as reason:
        return _Row(source=source, skipped=str(reason))
    except ProblemError as error:
        return _Row(source=source, error=str(error))
    return _Row(source=source, folder=folder, notes=imported.notes)
