import click

from kerneljudge.cli import options
from kerneljudge.cli.connection import connect
from kerneljudge.cli.terminal import answer, local_time
from kerneljudge.contract.service import TokenInfo


@click.group()
def token() -> None:
    """Manage your tokens on the service."""


@token.command(name="list")
@click.option("--user", help="For admins: list this user's tokens instead.")
@options.as_json
def list_tokens(user: str | None, as_json: bool) -> None:
    """Show each token's id, last characters, last use and label."""
    with connect() as client:
        tokens = client.tokens(user)
    answer(tokens, "\n".join(map(_row, tokens)), as_json)


def _row(token: TokenInfo) -> str:
    used = f"last used {local_time(token.last_used_at)}" if token.last_used_at else "no use noted"
    return f"{token.id:6}  ...{token.ending}  made {local_time(token.created_at)}  {used}  {token.label}".rstrip()


@token.command()
@click.option("--label", default="", help="A note of what the token is for.")
@click.option("--kernelgym", is_flag=True, help="Print a base URL for KernelGYM's reward client.")
@options.as_json
def new(label: str, kernelgym: bool, as_json: bool) -> None:
    """Make another token, and print it."""
    with connect() as client:
        made = client.create_kernelgym_url(label) if kernelgym else client.create_token(label)
    answer(made, made.token or "", as_json)


@token.command()
@click.argument("id", type=click.IntRange(1))
@options.as_json
def revoke(id: int, as_json: bool) -> None:
    """Make a token stop working."""
    with connect() as client:
        revoked = client.revoke_token(id)
    answer(revoked, f"Revoked {revoked.user}'s token ...{revoked.ending}.", as_json)
