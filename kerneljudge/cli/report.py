"""Shows a result in a terminal."""

from pathlib import Path

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from kerneljudge.cli.terminal import plain, say, show_json
from kerneljudge.contract import CaseResult, Result, Verdict, Withheld
from kerneljudge.contract.counters import unpack_report
from kerneljudge.contract.result import CompiledKernel
from kerneljudge.contract.sizes import sizes_text
from kerneljudge.contract.wording import metric_rows, occupancy_words, place_words, speedup_words, timing_words

_LOG_LINES = 30


def exit_status(result: Result) -> int:
    return {Verdict.ACCEPTED: 0, Verdict.JUDGE_ERROR: 3}.get(result.verdict, 1)


def show_result(
    result: Result, *, as_json: bool = False, listing: str | None = None, report: Path | None = None
) -> None:
    if report:
        _save_report(result, report)
    if as_json:
        show_json(result)
        return
    console = Console(highlight=False)
    accepted = result.verdict is Verdict.ACCEPTED
    verdict = plain(result.verdict, "bold green" if accepted else "bold red")
    console.print(verdict, plain(result.message), sep=": ", soft_wrap=True)
    for each in result.diagnostics[1:]:
        console.print(plain(f"{place_words(each.file, each.line)}: {each.message}"), soft_wrap=True)
    if result.sizes:
        console.print(plain(f"At your own sizes: {sizes_text(result.sizes)}"), soft_wrap=True)
    if result.held:
        console.print(plain("held", "bold yellow"), plain(result.held), sep=": ", soft_wrap=True)
    if (kernels := result.custom_kernels) and kernels.ran and kernels.share is not None:
        console.print(plain(f"Custom kernels took about {kernels.share:.0%} of a call."))
    if result.metrics and result.metrics.rates:
        table = Table(box=None, show_header=False, padding=(0, 0, 0, 2))
        for row in metric_rows(result.metrics).items():
            table.add_row(*row)
        console.print(table)
    _show_details(console, result)
    _show_counters(console, result, is_saved=report is not None)
    _show_compiled(console, result.compiled_kernels, listing)
    for build in result.builds:
        _show_log(console, f"Building {build.name}", build.log)
    if result.withheld:
        console.print(plain("\nHidden cases, for organizers:", "bold"), plain(result.withheld.message), soft_wrap=True)
        _show_details(console, result.withheld)


def _show_details(console: Console, result: Result | Withheld) -> None:
    for warning in result.warnings:
        console.print(plain("warning", "yellow"), plain(warning), sep=": ", soft_wrap=True)
    if cases := [case for case in result.cases if case.checks]:
        console.print(_case_table(cases))
    for words in dict.fromkeys(timing_words(case.timing) for case in result.cases if case.timing):
        if words:
            console.print(plain(words, "dim"))
    for case in (case for case in result.cases if case.profile):
        console.print(_profile_table(case))
    _show_log(console, "Log", result.log)


def _save_report(result: Result, path: Path) -> None:
    if not result.profile_report:
        say("There is no report. It needs --mode profile, a right answer, and a GPU with Nsight Compute.", err=True)
        return
    try:
        path.write_bytes(unpack_report(result.profile_report))
    except OSError as error:
        say(f"Cannot write {path}: {error.strerror}.", err=True)
    else:
        say(f"Nsight Compute's report is in {path}.", err=True)


def _show_counters(console: Console, result: Result, *, is_saved: bool) -> None:
    for kernel in result.counters:
        console.print(plain(f"\n{kernel.name}", "bold"), plain("(Nsight Compute)", "dim"), soft_wrap=True)
        figures = ", ".join(f"{title} {value}" for title, value in kernel.rows)
        console.print(plain(f"  {figures}\n  {kernel.bound_words}".rstrip()), soft_wrap=True)
    if result.profile_report and not is_saved:
        console.print(plain("\n--report FILE.ncu-rep saves the whole report.", "dim"))


def _show_compiled(console: Console, kernels: list[CompiledKernel], listing: str | None) -> None:
    if listing and not kernels:
        console.print(plain("There is no listing. It needs --mode profile, and kernels that were compiled for a GPU."))
    for kernel in kernels:
        place = plain(f"({kernel.origin}; {kernel.architecture})", "dim")
        console.print(plain(f"\n{kernel.name}", "bold"), place, soft_wrap=True)
        console.print(
            plain(
                f"  {kernel.registers} registers, {kernel.local_bytes:,} B of spills and local memory, "
                f"{kernel.shared_bytes:,} B of shared memory\n  occupancy {occupancy_words(kernel)}"
            ),
            soft_wrap=True,
        )
        if listing:
            console.print(plain(kernel.ptx if listing == "ptx" else kernel.sass), soft_wrap=True)


def _show_log(console: Console, title: str, log: str) -> None:
    if lines := log.strip().splitlines():
        cut = f" (last {_LOG_LINES} lines; --json has all of it)" if len(lines) > _LOG_LINES else ""
        console.print(plain(f"\n{title}{cut}:", "bold"))
        console.print(plain("\n".join(lines[-_LOG_LINES:]), "dim"), soft_wrap=True)


def _profile_table(case: CaseResult) -> Table:
    time, launches = (Column(name, justify="right", no_wrap=True) for name in ("time", "launches"))
    table = Table(
        time, launches, Column(plain(f"in case {case.name}"), overflow="fold"), box=None, padding=(0, 0, 0, 2)
    )
    for kernel in case.profile or ():
        table.add_row(f"{kernel.time_us:,.1f} µs", str(kernel.launches), plain(kernel.name))
    return table


def _case_table(cases: list[CaseResult]) -> Table:
    table = Table("case", "calls checked", "error / limit", box=None, padding=(0, 0, 0, 2))
    timed = any(case.time_us for case in cases)
    for heading in ("time", "baseline", "speedup") if timed else ():
        table.add_column(heading, justify="right")
    for case in cases:
        several = len({check.output for check in case.checks}) > 1
        errors = Text("\n").join(
            plain(
                f"{check.output + ' ' if several else ''}{check.measure} {check.value:.2g} / {check.limit:.2g}",
                "" if check.passed else "red",
            )
            for check in case.checks
        )
        times = (
            [f"{case.time_us:,.1f} µs", f"{case.baseline_us:,.1f} µs", speedup_words(case.speedup)]
            if case.speedup
            else []
        )
        table.add_row(plain(case.name), str(case.calls_checked), errors, *times)
    return table
