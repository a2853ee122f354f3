"""Arguments and options that several verbs share."""

from pathlib import Path

import click

from kerneljudge.contract import Mode

source_file = click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
mode = click.option(
    "--mode",
    type=click.Choice([mode.value for mode in Mode]),
    default=Mode.RANKED.value,
    show_default=True,
    help="`test` checks the outputs without timing.",
)
entry = click.option("--entry", metavar="NAME", help="The class or function to call, in place of ModelNew.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
