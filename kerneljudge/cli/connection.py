"""Which service the CLI talks to, and as whom."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import platformdirs
from pydantic import ValidationError

from kerneljudge.cli.terminal import say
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
    _login_file().write_text(login.model_dump_json(), "utf-8")


def forget_login() -> bool:
    was_saved = _login_file().exists()
    _login_file().unlink(missing_ok=True)
    return was_saved


def saved_login() -> Login | None:
    try:
        return Login.model_validate_json(_login_file().read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError as error:
        raise click.UsageError(f"{_login_file()} is damaged. Run `kerneljudge login` again.") from error


def configured_url() -> str | None:
    return os.environ.get("KERNELJUDGE_URL") or (login.url if (login := saved_login()) else None)


def token_for(url: str) -> str | None:
    """A saved token goes to its own service alone."""
    if token := os.environ.get("KERNELJUDGE_TOKEN"):
        return token
    return login.token if (login := saved_login()) and login.url == url else None


@contextmanager
def connect(url: str | None = None, token: str | None = None) -> Iterator[Client]:
    """A refusal exits with 2, as wrong usage, and a service that fails exits with 3."""
    url = (url or configured_url() or DEFAULT_URL).rstrip("/")
    try:
        with Client(url, token_for(url) if token is None else token) as client:
            yield client
    except ClientError as error:
        advice = " Run `kerneljudge login`, or set KERNELJUDGE_TOKEN." if error.status == 401 else ""
        say(f"Error: {error}{advice}", err=True)
        sys.exit(2 if error.is_callers_fault else 3)
