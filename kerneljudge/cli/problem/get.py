import shlex
from pathlib import Path, PurePosixPath

import click

from kerneljudge.cli import options
from kerneljudge.cli.connection import configured_url, connect
from kerneljudge.cli.terminal import answer
from kerneljudge.contract import Package, Problem, ProblemError, load_problem
from kerneljudge.contract.files import package_files, to_slug
from kerneljudge.contract.folders import known_signature, write_files
from kerneljudge.contract.signature import Signature
from kerneljudge.contract.submission import SubmissionFormat
from kerneljudge.contract.wording import spelled_out, why_no_time_on_a_cpu

_BLANK = "class ModelNew(Model):  # a submission starts with the reference's names\n    pass\n"


@click.command()
@options.problem
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="The folder to make.  [default: ./PROBLEM]"
)
@click.option(
    "--starter",
    help="The start of a starter's name, such as `triton` or `bare_cuda`.  [default: the first]",
)
@options.as_json
def get(problem: str, out: Path | None, starter: str | None, as_json: bool) -> None:
    """Fetch PROBLEM into a folder that `judge` takes, with a starter as solution.py, .cu or .cpp."""
    try:
        found, signature = _fetch(problem)
        # The service chose these names, and they must not lead out of the folder.
        starters = {f"{to_slug(PurePosixPath(name).stem)}.py": source for name, source in found.starters.items()}
        offered = starters | signature.starters
        name = next((name for name in (offered if starter else starters) if name.startswith(starter or "")), "")
        if starter and not name:
            advice = f" It has no bare CUDA or C++ one. {signature.why_none}" if signature.why_none else ""
            raise ProblemError(f"It has no starter {starter!r}. It has: {', '.join(offered) or 'none'}.{advice}")
        chosen = offered.get(name)
        solution = f"solution{SubmissionFormat.of(name).suffix}"
        files = package_files(Package(problem=found.model_copy(update={"starters": starters})))
        files |= {f"starters/{name}": source.encode() for name, source in signature.starters.items()}
        write_files(files | {solution: (chosen or _BLANK).encode()}, folder := out or Path(found.slug))
    except ProblemError as error:
        raise click.UsageError(spelled_out(str(error))) from error
    place = str(folder) if folder.is_absolute() else f"./{folder}"
    file = shlex.quote(f"{place}/{solution}")
    steps = f"  kerneljudge judge {shlex.quote(place)} {file}\n  kerneljudge submit {found.slug} {file}"
    if chosen and (reason := why_no_time_on_a_cpu(chosen)):
        ranking = [Path(name).stem for name, source in starters.items() if not why_no_time_on_a_cpu(source)]
        other = f"starters/{ranking[0]}.py" if ranking else "a solution in PyTorch or C++"
        steps += f"\nThis starter {reason}. On a judge with no GPU, {other} can be ranked."
    if signature.declaration:
        steps += f"\nA bare .cu or .cpp file, such as starters/bare_cuda.cu, defines:\n  {signature.declaration}"
    else:
        steps += f"\nThere is no signature for a bare .cu or .cpp file. {signature.why_none}"
    written = {"folder": folder, "solution": folder / solution, "signature": signature.declaration}
    answer(written, f"Edit {file}, and then:\n{steps}", as_json)


def _fetch(slug: str) -> tuple[Problem, Signature]:
    if configured_url():
        with connect() as client:
            return client.problem(slug), client.signature(slug)
    problem = load_problem(slug)
    return problem, known_signature(problem.version) or Signature(why_none="`kerneljudge problem check` works it out.")
