import click

from kerneljudge.cli import options
from kerneljudge.cli.connection import connect
from kerneljudge.cli.terminal import answer


@click.command()
@click.argument("slug")
@click.argument("number", type=click.IntRange(min=1))
@options.as_json
def restore(slug: str, number: int, as_json: bool) -> None:
    """Open version NUMBER of SLUG again, with its leaderboards. It needs an organizer's token."""
    with connect() as client:
        status = client.restore_version(slug, number)
    answer(status, f"Version {number} is open again, as version {status.number}.", as_json)
