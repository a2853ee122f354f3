"""Arguments and options that several verbs share."""

from contextlib import suppress
from pathlib import Path

import click

from kerneljudge.cli.connection import configured_url, token_for
from kerneljudge.client import Client, ClientError
from kerneljudge.contract import DeviceKind, Mode, bundled_problems
from kerneljudge.contract.files import to_slug
from kerneljudge.contract.sizes import Sizes, UnusableSizes, parse_sizes


def _problem_slugs(_: click.Context, __: click.Parameter, incomplete: str) -> list[str]:
    """A shell must not hang or print when the service is away."""
    slugs = [problem.slug for problem in bundled_problems()]
    with suppress(ClientError, click.UsageError):
        if url := configured_url():
            with Client(url, token_for(url), timeout_s=2) as client:
                slugs = [each.slug for each in client.problems() if to_slug(each.slug) == each.slug]
    return [slug for slug in slugs if slug.startswith(incomplete)]


def _read_sizes(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> Sizes | None:
    try:
        return parse_sizes(" ".join(given)) or None
    except UnusableSizes as error:
        raise click.BadParameter(str(error)) from error


def _report_file(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
    """The file is replaced, so its name must not be that of a source."""
    if path and path.suffix != ".ncu-rep":
        raise click.BadParameter("The name must end in .ncu-rep.")
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"There is no folder {path.parent}.")
    return path


problem = click.argument("problem", shell_complete=_problem_slugs)
limit = click.option(
    "--limit", type=click.IntRange(1, 1000), default=100, show_default=True, help="The most rows to show."
)
source_file = click.argument("file", type=click.Path(exists=True, path_type=Path))
mode = click.option(
    "--mode",
    type=click.Choice([mode.value for mode in Mode]),
    default=Mode.RANKED.value,
    show_default=True,
    help="`ranked` checks and times. `test` checks the outputs without timing. "
    "`profile` adds each kernel's time, resources and counters. `sanitize` looks for bad accesses and races. "
    "`scratch` times without the hidden cases, and is never ranked.",
)
entry = click.option("--entry", metavar="NAME", help="The class or function to call, in place of ModelNew or solution.")
sizes = click.option(
    "--size",
    "sizes",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_read_sizes,
    help="Run at a size of your own, such as ROWS=1000 or SHAPE=8x64. Repeat it for each size. Never ranked.",
)
listing = click.option(
    "--listing", type=click.Choice(["ptx", "sass"]), help="Also print each kernel's code. Needs the mode `profile`."
)
report = click.option(
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.ncu-rep",
    callback=_report_file,
    help="Also save Nsight Compute's report. Needs the mode `profile`.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
worker_devices = click.option(
    "--device",
    "devices",
    type=click.Choice([kind.value for kind in DeviceKind]),
    multiple=True,
    help="The device that the worker judges on. Give it twice for both. Default: the GPU, if there is one.",
)
data = click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder of the SQLite database, if KERNELJUDGE_DATABASE_URL is not set.  [default: ./kerneljudge-data]",
)
local_device = click.option(
    "--device",
    type=click.Choice([kind.value for kind in DeviceKind]),
    help="The device to judge on. Default: the GPU, if there is one.",
)
allow_escape = click.option(
    "--allow-sandbox-escape",
    is_flag=True,
    help="Judge even if the sandbox fails its self-test. Submissions may then reach this host and its data.",
)
