import sys
from pathlib import Path
from typing import BinaryIO

import click

from kerneljudge.cli import options
from kerneljudge.cli.connection import connect
from kerneljudge.cli.report import exit_status
from kerneljudge.cli.submit import await_and_show
from kerneljudge.cli.terminal import answer


@click.command()
@click.argument("id")
@click.option("--source", "wants_source", is_flag=True, help="Print the source of its main file instead.")
@click.option(
    "--archive",
    type=click.File("xb", lazy=True),
    metavar="NEW.zip",
    help="Save all its files as a zip archive instead.",
)
@click.option("--revoke-link", "revokes_link", is_flag=True, help="Stop its link from showing the source instead.")
@options.listing
@options.report
@options.as_json
def show(
    id: str,
    wants_source: bool,
    archive: BinaryIO | None,
    revokes_link: bool,
    listing: str | None,
    report: Path | None,
    as_json: bool,
) -> None:
    """Show a submission's verdict. Waits for it, and exits as `submit` does."""
    with connect() as client:
        if revokes_link:
            answer(client.revoke_link(id), "Earlier links no longer show the source.", as_json)
            return
        if archive:
            content = client.archive(id)
            archive.write(content)
            answer({"archive": archive.name}, f"Saved {archive.name}.", as_json)
            return
        if not wants_source:
            result = await_and_show(client, client.submission(id), as_json=as_json, listing=listing, report=report)
            sys.exit(exit_status(result))
        source = client.source(id)
    if as_json or sys.stdout.isatty():
        answer({"source": source}, source.removesuffix("\n"), as_json)
    else:
        click.echo(source.encode(), nl=False)  # a file must get it as it is
