"""Does the service hold up on PostgreSQL? Boards and claims at two sizes, uploads, and feeding 64 workers.

URL names a database on a PostgreSQL server of your own, with 200 connections or more. Others are made beside it, and
dropped afterwards. KERNELJUDGE_REDIS_URL is used for the uploads, if it is set.
With `--only contest` or `--only routes`, URL may be `sqlite`.
"""

import sys

import click

from benchmarks.scale import contest, feeding, history, routes, uploads

_PARTS = {
    "history": history.run,
    "uploads": uploads.run,
    "feeding": feeding.run,
    "contest": contest.run,
    "routes": routes.run,
}


@click.command(help=__doc__)
@click.argument("url")
@click.option("--only", type=click.Choice(list(_PARTS)), multiple=True)
def main(url: str, only: tuple[str, ...]) -> None:
    holds = [_PARTS[name](url) for name in only or _PARTS]
    sys.exit(0 if all(holds) else 1)


main()
