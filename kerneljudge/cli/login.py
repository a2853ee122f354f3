import os
import platform
import sys
import webbrowser

import click

from kerneljudge.cli import options
from kerneljudge.cli.connection import DEFAULT_URL, Login, connect, save_login
from kerneljudge.cli.terminal import answer, say


@click.command()
@click.argument("url", default=DEFAULT_URL, envvar="KERNELJUDGE_URL")
@click.option("--name", help="Log in with this name. Its password is asked for.")
@click.option("--token", envvar="KERNELJUDGE_TOKEN", help="Log in with this token.")
@click.option("--browser", is_flag=True, help="Log in through the site in a browser, as with a sign-in provider.")
@options.as_json
def login(url: str, name: str | None, token: str | None, browser: bool, as_json: bool) -> None:
    """Log in to the service at URL. A token is remembered, and never a password."""
    if browser and name:
        raise click.UsageError("Give --browser or --name, and not both.")
    if browser:
        token = _through_browser(url)
    if not (name or token):
        question = "Token (or Enter, for a name and a password)"
        token = click.prompt(question, "", hide_input=True, show_default=False, err=True).strip()
    if name or not token:
        name = name or click.prompt("Name", err=True)
        password = click.prompt("Password", hide_input=True, err=True)
        with connect(url, "") as client:
            token = client.log_in(name, password, own_label()).token
    remember(url, token or "", as_json)


def _through_browser(url: str) -> str | None:
    with connect(url, "") as client:
        request = client.request_login(own_label())
        say(f"Open {client.url}{request.page} on any device, and type the code {request.code}", err=True)
        if sys.stderr.isatty() and (sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()):
            webbrowser.open(client.url + request.page)  # With no display, it would start a browser in this terminal.
        return client.wait_for_login(request).token


def own_label() -> str:
    return f"Command line on {platform.node()[:64]}"


def remember(url: str, token: str, as_json: bool) -> None:
    with connect(url, token) as client:
        account = client.account()
    save_login(Login(url=client.url, token=token))
    answer(account, f"Logged in to {client.url} as {account.name} ({account.role}).", as_json)
