"""Prints, so that users' text stays text: no markup is read in it, and no escape reaches the terminal."""

from collections.abc import Sequence
from datetime import datetime

import click
from pydantic_core import to_json
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from kerneljudge.contract.wording import CONTROL, spelled_out


def plain(text: str, style: str = "") -> Text:
    return Text(spelled_out(text), style=style)


def say(text: str, *, err: bool = False) -> None:
    click.echo(spelled_out(text), err=err)


def bad_argument(name: str, error: Exception) -> click.BadParameter:
    return click.BadParameter(spelled_out(str(error)), param_hint=name)


def show_json(value: object) -> None:
    """JSON itself escapes only the first 32 of the control characters."""
    click.echo(CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", to_json(value, indent=2).decode()))


def answer(value: object, in_words: str, as_json: bool) -> None:
    if as_json:
        show_json(value)
    else:
        say(in_words)


def show_table(headings: Sequence[str], rows: Sequence[Sequence[str]], if_empty: str) -> None:
    """A heading that starts with > is of a column of numbers. Piped, no row is folded."""
    columns = (
        Column(plain(name.lstrip(">")), justify="right", no_wrap=True)
        if name.startswith(">")
        else Column(plain(name), overflow="fold")
        for name in headings
    )
    table, console = Table(*columns, box=None, pad_edge=False), Console(highlight=False)
    for row in rows:
        table.add_row(*map(plain, row))
    if not console.is_terminal:
        console.width = 100_000
    console.print(table if rows else plain(if_empty))


def local_time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M %Z}"
