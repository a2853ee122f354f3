"""Arguments and options that several verbs share."""

from pathlib import Path

import click

from kerneljudge.contract import DeviceKind, Mode

source_file = click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
mode = click.option(
    "--mode",
    type=click.Choice([mode.value for mode in Mode]),
    default=Mode.RANKED.value,
    show_default=True,
    help="`test` checks the outputs without timing. `profile` adds the time of each kernel.",
)
entry = click.option("--entry", metavar="NAME", help="The class or function to call, in place of ModelNew.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
worker_devices = click.option(
    "--device",
    "devices",
    type=click.Choice([kind.value for kind in DeviceKind]),
    multiple=True,
    help="What the worker judges on; give it twice for both. Default: the GPU if there is one, else the CPU.",
)
data = click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder of the SQLite database, if KERNELJUDGE_DATABASE_URL is not set.  [default: ./kerneljudge-data]",
)
local_device = click.option(
    "--device", type=click.Choice([kind.value for kind in DeviceKind]), help="Default: the GPU, if any."
)
allow_escape = click.option(
    "--allow-sandbox-escape",
    is_flag=True,
    help="Judge even if a promise of the sandbox fails here. Submissions may then reach this host and its data.",
)
