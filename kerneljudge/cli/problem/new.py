from pathlib import Path

import click

from kerneljudge.authoring.scaffold import new_problem
from kerneljudge.cli import options
from kerneljudge.cli.terminal import answer, bad_argument
from kerneljudge.contract import ProblemError


@click.command()
@click.argument("slug", type=click.Path(path_type=Path))
@options.as_json
def new(slug: Path, as_json: bool) -> None:
    """Make the folder SLUG, with a small problem that passes the check. SLUG may be a path."""
    try:
        folder = new_problem(slug.name, slug.parent)
    except ProblemError as error:
        raise bad_argument("SLUG", error) from error
    path = str(folder) if len(folder.parts) > 1 else f"./{folder}"
    answer({"folder": path}, f"Made {path}. Edit it, and then run: kerneljudge problem check {path}", as_json)
