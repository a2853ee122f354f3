import sys

import click
from rich.console import Console
from rich.table import Table

from kerneljudge.cli import options
from kerneljudge.cli.escape import allow_own_escape
from kerneljudge.cli.extras import needs_extra
from kerneljudge.cli.progress import progress
from kerneljudge.cli.terminal import bad_argument, plain, show_json
from kerneljudge.contract import CheckReport, ProblemError, Remark
from kerneljudge.contract.wording import family_words, speedup_words


@click.command()
@click.argument("problem")
@options.local_device
@allow_own_escape
@options.as_json
def check(problem: str, device: str | None, as_json: bool) -> None:
    """Look for flaws in PROBLEM, and judge its starters and solutions.

    PROBLEM is a bundled slug, a problem folder, a zip archive of one, or a bare reference file.
    Exits with 0 if it passes, 1 if it has a flaw, 2 if it cannot be read, and 3 for a fault of the judge.
    """
    with needs_extra("worker"):
        from kerneljudge.authoring.check import check_problem
    try:
        with progress() as show:
            report = check_problem(problem, device=device, on_step=show)
    except ProblemError as error:
        raise bad_argument("PROBLEM", error) from error
    if as_json:
        show_json(report)
    else:
        show_report(report)
    sys.exit(exit_status(report))


def exit_status(report: CheckReport) -> int:
    return 3 if report.judge_error else int(not report.passed)


def in_words(remark: Remark) -> str:
    return f"In case {remark.case}: {remark.message}" if remark.case not in (None, "default") else remark.message


def _families_in_words(case: str, families: tuple[str, ...]) -> str:
    used = (
        f"also judged with {'; '.join(map(family_words, families))}" if families else "judged on its usual inputs alone"
    )
    return f"{'It' if case == 'default' else f'Case {case}'} is {used}."


def show_report(report: CheckReport) -> None:
    console = Console(highlight=False)
    if report.trials:
        table = Table("file", "verdict", "", box=None, pad_edge=False)
        table.columns[0].overflow = "fold"
        for trial in report.trials:
            style = "yellow" if trial.is_skipped else "green" if trial.verdict is trial.expected else "bold red"
            speedup = speedup_words(trial.speedup) if trial.speedup else ""
            table.add_row(plain(trial.path), plain("skipped" if trial.is_skipped else trial.verdict, style), speedup)
        console.print(table)
    lines = [("skipped", "yellow", f"{each.path}: {each.message}") for each in report.trials if each.is_skipped]
    lines += [("varied", "", _families_in_words(case, families)) for case, families in report.families.items()]
    if report.signature:
        lines.append(("signature", "", report.signature.declaration or f"There is none. {report.signature.why_none}"))
    lines += [("warning", "yellow", in_words(remark)) for remark in report.warnings]
    lines += [("flaw", "bold red", in_words(remark)) for remark in report.flaws]
    where = f" on {report.environment.device_name}" if report.environment else ""
    if report.judge_error:
        lines.append(("judge_error", "bold red", report.judge_error))
    else:
        lines.append((*(("passed", "bold green") if report.passed else ("failed", "bold red")), report.problem + where))
    for label, style, text in lines:
        console.print(plain(label, style), plain(text), sep=": ", soft_wrap=True)
