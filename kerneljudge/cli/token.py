import click

from kerneljudge.cli import options
from kerneljudge.cli.connection import connect
from kerneljudge.cli.terminal import answer, local_time


@click.group()
def token() -> None:
    """Manage your tokens on the service."""


@token.command(name="list")
@click.option("--user", help="Another user's, for an admin.")
@options.as_json
def list_tokens(user: str | None, as_json: bool) -> None:
    """Show each token's id and last characters."""
    with connect() as client:
        tokens = client.tokens(user)
    rows = (f"{each.id:6}  ...{each.ending}  made {local_time(each.created_at)}" for each in tokens)
    answer(tokens, "\n".join(rows), as_json)


@token.command()
@options.as_json
def new(as_json: bool) -> None:
    """Print another token."""
    with connect() as client:
        made = client.create_token()
    answer(made, made.token or "", as_json)


@token.command()
@click.argument("id", type=click.IntRange(1))
@options.as_json
def revoke(id: int, as_json: bool) -> None:
    """Make a token stop working."""
    with connect() as client:
        revoked = client.revoke_token(id)
    answer(revoked, f"Revoked {revoked.user}'s token ...{revoked.ending}.", as_json)
