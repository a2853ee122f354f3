import click

from kerneljudge.cli import options
from kerneljudge.cli.connection import connect
from kerneljudge.cli.terminal import answer


@click.command()
@click.argument("id")
@click.option("--reason", help="The reason, which is shown to whoever can see the submission.")
@click.option("--restore", "restores", is_flag=True, help="Let it count again instead.")
@options.as_json
def unrank(id: str, reason: str | None, restores: bool, as_json: bool) -> None:
    """Take a submission off the leaderboards and out of contests. It needs an organizer's token."""
    if restores == (reason is not None):
        raise click.UsageError("Give either --reason or --restore.")
    with connect() as client:
        status = client.restore_submission(id) if reason is None else client.unrank(id, reason)
    outcome = "is unranked" if status.unranked else "counts again"
    answer(status, f"{status.user}'s submission to {status.problem} {outcome}.", as_json)
