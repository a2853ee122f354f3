import shlex
from pathlib import Path, PurePosixPath

import click

from kerneljudge.cli import options
from kerneljudge.cli.connection import configured_url, connect
from kerneljudge.cli.terminal import answer
from kerneljudge.contract import Package, Problem, ProblemError, load_problem
from kerneljudge.contract.files import package_files, to_slug
from kerneljudge.contract.folders import write_files
from kerneljudge.contract.wording import spelled_out, why_no_time_on_a_cpu

_SOLUTION = "solution.py"
_BLANK = "class ModelNew(Model):  # a submission starts with the reference's names\n    pass\n"


@click.command()
@options.problem
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="A new folder.  [default: ./PROBLEM]")
@click.option("--starter", help="How the name of the one to start from begins, such as `triton`.  [default: the first]")
@options.as_json
def get(problem: str, out: Path | None, starter: str | None, as_json: bool) -> None:
    """Fetch PROBLEM into a folder that `judge` takes, with a starter as solution.py."""
    try:
        found = _fetch(problem)
        # The service chose these names, and they must not lead out of the folder.
        starters = {f"{to_slug(PurePosixPath(name).stem)}.py": source for name, source in found.starters.items()}
        chosen = next((source for name, source in starters.items() if name.startswith(starter or "")), None)
        if starter and chosen is None:
            raise ProblemError(f"It has no starter {starter!r}. It has: {', '.join(starters) or 'none'}.")
        files = package_files(Package(problem=found.model_copy(update={"starters": starters})))
        write_files(files | {_SOLUTION: (chosen or _BLANK).encode()}, folder := out or Path(found.slug))
    except ProblemError as error:
        raise click.UsageError(spelled_out(str(error))) from error
    place = str(folder) if folder.is_absolute() else f"./{folder}"
    file = shlex.quote(f"{place}/{_SOLUTION}")
    steps = f"  kerneljudge judge {shlex.quote(place)} {file}\n  kerneljudge submit {found.slug} {file}"
    if chosen and (reason := why_no_time_on_a_cpu(chosen)):
        ranking = [Path(name).stem for name, source in starters.items() if not why_no_time_on_a_cpu(source)]
        other = f"starters/{ranking[0]}.py" if ranking else "a solution in PyTorch or C++"
        steps += f"\nThis starter {reason}. On a judge with no GPU, {other} can be ranked."
    answer({"folder": folder, "solution": folder / _SOLUTION}, f"Edit {file}, and then:\n{steps}", as_json)


def _fetch(slug: str) -> Problem:
    if not configured_url():
        return load_problem(slug)
    with connect() as client:
        return client.problem(slug)
