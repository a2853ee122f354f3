"""Checks problems, by default the bundled ones, and gives the speedup of each one's best solution in each language."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

import click

import kerneljudge
from benchmarks.logs import append_to_log, read_log
from kerneljudge.contract import CheckReport, bundled_problems

_CUSTOM = ("cuda", "triton")


def best_speedups(report: CheckReport) -> dict[str, float]:
    timed = sorted((trial.speedup, PurePosixPath(trial.path).stem) for trial in report.trials if trial.speedup)
    return {name.partition("_")[0]: speedup for speedup, name in timed}


@click.command(help=__doc__)
@click.argument("problems", nargs=-1)
@click.option("--log", type=click.Path(path_type=Path), required=True, help="JSONL. Problems in it are not run again.")
def main(problems: tuple[str, ...], log: Path) -> None:
    known = {report.problem: report for report in read_log(log, CheckReport)}

    def check(name: str) -> CheckReport:
        if (report := known.get(kerneljudge.load_problem(name).slug)) is None:
            report = kerneljudge.check_problem(name)
            append_to_log(log, report)
        return report

    click.echo("| Problem | Check | Speedup over eager PyTorch |\n|---|---|---|")
    passed, faster = [], 0
    with ThreadPoolExecutor(3 if kerneljudge.describe_device().device == "cuda" else 1) as pool:
        for report in pool.map(check, problems or [problem.slug for problem in bundled_problems()]):
            best = best_speedups(report)
            passed.append(report.passed)
            faster += any(best.get(language, 0) > 1 for language in _CUSTOM)
            remarks = sorted({remark.kind for remark in (*report.flaws, *report.warnings)})
            outcome = ", ".join(["passed" if report.passed else "failed", *remarks])
            click.echo(f"| {report.problem} | {outcome} | {', '.join(f'{k} {v:.2f}' for k, v in best.items())} |")
    click.echo(f"\n{sum(passed)} of {len(passed)} passed, and {faster} have a custom kernel that beats eager PyTorch.")
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
