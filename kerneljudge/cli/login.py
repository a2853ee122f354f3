import click

from kerneljudge.cli.connection import DEFAULT_URL, Login, connect, save_login
from kerneljudge.cli.report import plain


@click.command()
@click.argument("url", default=DEFAULT_URL, envvar="KERNELJUDGE_URL")
@click.option("--token", envvar="KERNELJUDGE_TOKEN", prompt=True, hide_input=True, help="Asked for, if not given.")
def login(url: str, token: str) -> None:
    """Check a token with the service at URL, and remember both."""
    with connect(url, token) as client:
        account = client.account()
    save_login(Login(url=client.url, token=token))
    click.echo(plain(f"Logged in to {client.url} as {account.name} ({account.role}).").plain)
