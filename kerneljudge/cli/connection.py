"""Which service the CLI talks to, and as whom."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import platformdirs
from pydantic import ValidationError

from kerneljudge.cli.report import plain
from kerneljudge.client import Client, ClientError
from kerneljudge.contract import Frozen

DEFAULT_URL = "http://127.0.0.1:8000"


class Login(Frozen):
    url: str
    token: str


def _login_file() -> Path:
    return platformdirs.user_config_path("kerneljudge") / "login.json"


def save_login(login: Login) -> None:
    _login_file().parent.mkdir(parents=True, exist_ok=True)
    _login_file().touch(mode=0o600)
    _login_file().write_text(login.model_dump_json())


def saved_login() -> Login | None:
    try:
        return Login.model_validate_json(_login_file().read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError as error:
        raise click.UsageError(f"{_login_file()} is damaged. Run `kerneljudge login` again.") from error


def configured_url() -> str | None:
    return os.environ.get("KERNELJUDGE_URL") or (login.url if (login := saved_login()) else None)


@contextmanager
def connect(url: str | None = None, token: str | None = None) -> Iterator[Client]:
    """A refusal exits with 2, as wrong usage, and a service that fails exits with 3."""
    url = (url or configured_url() or DEFAULT_URL).rstrip("/")
    token = token or os.environ.get("KERNELJUDGE_TOKEN")
    if not token and (login := saved_login()) and login.url == url:  # a saved token goes to its own service alone
        token = login.token
    try:
        with Client(url, token) as client:
            yield client
    except ClientError as error:
        advice = " Run `kerneljudge login`, or set KERNELJUDGE_TOKEN." if error.status == 401 else ""
        click.echo(plain(f"Error: {error}{advice}").plain, err=True)
        sys.exit(2 if error.is_callers_fault else 3)
