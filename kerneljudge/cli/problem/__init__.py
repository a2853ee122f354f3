"""The verbs under `kerneljudge problem`: one module each."""

import click

from kerneljudge.cli.problem import check, get, importing, listing, new, push, rejudge, restore, similar


@click.group(
    commands=[
        check.check,
        get.get,
        importing.import_problems,
        listing.list_problems,
        new.new,
        push.push,
        rejudge.rejudge,
        restore.restore,
        similar.similar,
    ]
)
def problem() -> None:
    """List, fetch, write, check, import and publish problems."""
