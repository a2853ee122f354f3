from urllib.parse import parse_qs

import click

from kerneljudge.cli import options
from kerneljudge.cli.connection import DEFAULT_URL, connect
from kerneljudge.cli.login import own_label, remember


@click.command()
@click.argument("url", default=DEFAULT_URL, envvar="KERNELJUDGE_URL")
@click.option("--name", help="Your name on the leaderboards. Default: ask for it.")
@options.as_json
def signup(url: str, name: str | None, as_json: bool) -> None:
    """Make an account, and log in. URL is the service's address, or an invitation's link."""
    url, _, query = url.partition("/signup")
    name = name or click.prompt("Name", err=True)
    password = click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    with connect(url, "") as client:
        made = client.sign_up(name, password, parse_qs(query.lstrip("?")).get("code", [""])[0], own_label())
    remember(url, made.token or "", as_json)
