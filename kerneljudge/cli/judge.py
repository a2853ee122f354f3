import sys
from contextlib import suppress
from pathlib import Path

import click

from kerneljudge.cli import options
from kerneljudge.cli.escape import allow_own_escape
from kerneljudge.cli.extras import needs_extra
from kerneljudge.cli.progress import progress
from kerneljudge.cli.report import exit_status, show_result
from kerneljudge.cli.terminal import bad_argument, say
from kerneljudge.cli.watching import saves
from kerneljudge.contract import Problem, ProblemError, Result, load_problem
from kerneljudge.contract.result import PHASE_WORDS, Phase, phase_words
from kerneljudge.contract.sizes import Sizes, UnusableSizes, own_case


@click.command()
@click.argument("problem")
@options.source_file
@options.local_device
@options.mode
@options.entry
@options.sizes
@click.option("--watch", is_flag=True, help="Judge again whenever FILE is saved, until Ctrl-C.")
@click.option(
    "--stock-build",
    is_flag=True,
    help="Compile against PyTorch's own headers. That is slower, and gives the same verdict.",
)
@click.option(
    "--torch-compile/--no-torch-compile",
    default=None,
    help="Also give the speedup over torch.compile, which is timed once.  [default: as the problem says]",
)
@options.listing
@options.report
@allow_own_escape
@options.as_json
def judge(
    problem: str,
    file: Path,
    device: str | None,
    mode: str,
    entry: str | None,
    sizes: Sizes | None,
    watch: bool,
    stock_build: bool,
    torch_compile: bool | None,
    listing: str | None,
    report: Path | None,
    as_json: bool,
) -> None:
    """Judge FILE on this machine.

    FILE is Python, a bare .cu or .cpp, or a folder or zip archive with submission.py in it.
    PROBLEM is a bundled slug, a problem folder, or a bare KernelBench reference file.
    Exits with 0 if accepted, 1 for any other verdict, 2 for wrong usage, and 3 for a fault of the judge.
    """
    loaded = local_problem(problem, sizes)

    def judge_and_show() -> Result:
        result = judge_here(
            loaded, file, device, mode, entry, sizes, stock_build=stock_build, torch_compile=torch_compile
        )
        show_result(result, as_json=as_json, listing=listing, report=report)
        return result

    if not watch:
        sys.exit(exit_status(judge_and_show()))
    with suppress(KeyboardInterrupt):
        for _ in saves(file):
            try:
                judge_and_show()
            except (FileNotFoundError, PermissionError) as error:
                say(f"It cannot be read: {error}", err=True)
            say(f"\nWaiting for {file} to be saved. Ctrl-C stops.", err=True)


def local_problem(problem: str, sizes: Sizes | None) -> Problem:
    try:
        loaded = load_problem(problem)
        own_case(loaded, sizes or {})
    except ProblemError as error:
        raise bad_argument("PROBLEM", error) from error
    except UnusableSizes as error:
        raise bad_argument("--size", error) from error
    with needs_extra("worker"):
        from kerneljudge import pipeline
    pipeline.keep_private(*filter(Path.is_dir, [Path(problem)]))
    return loaded


def judge_here(
    problem: Problem,
    file: Path,
    device: str | None,
    mode: str,
    entry: str | None,
    sizes: Sizes | None,
    *,
    stock_build: bool = False,
    torch_compile: bool | None = None,
) -> Result:
    from kerneljudge import pipeline  # `local_problem` has found the extra that it needs

    with progress() as show:
        return pipeline.judge(
            problem,
            file,
            device=device,
            mode=mode,
            entry=entry,
            sizes=sizes,
            stock_build=stock_build,
            torch_compile=torch_compile,
            on_phase=lambda phase: show(PHASE_WORDS[phase]),
            on_stock_build=lambda why: show(phase_words(Phase.BUILDING, why)),
        )
