import json

import click

from kerneljudge.cli import options
from kerneljudge.cli.connection import connect
from kerneljudge.cli.report import plain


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
    rows = (f"{each.id:6}  ...{each.ending}  made {each.created_at:%Y-%m-%d %H:%M} UTC" for each in tokens)
    click.echo(
        json.dumps([each.model_dump(mode="json") for each in tokens], indent=2)
        if as_json
        else plain("\n".join(rows)).plain
    )


@token.command()
def new() -> None:
    """Print another token."""
    with connect() as client:
        click.echo(plain(client.create_token().token or "").plain)


@token.command()
@click.argument("id", type=click.IntRange(1))
def revoke(id: int) -> None:
    """Make a token stop working."""
    with connect() as client:
        revoked = client.revoke_token(id)
    click.echo(plain(f"Revoked {revoked.user}'s token ...{revoked.ending}.").plain)
