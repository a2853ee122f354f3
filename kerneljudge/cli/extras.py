"""Turns a missing optional dependency into advice."""

from collections.abc import Iterator
from contextlib import contextmanager

import click


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wraps the imports that only `extra` can satisfy."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise click.UsageError(
            f"This command needs the package {error.name!r}. Install kerneljudge with its `{extra}` extra: "
            f"pip install '.[{extra}]' in a checkout."
        ) from error
