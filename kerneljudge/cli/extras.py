"""Turns a missing optional dependency into advice."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

import click

# Only the sandboxes import these, so no import of the caller's would miss them.
_OF_SANDBOXES = ("torch", "numpy", "py_landlock", "pyseccomp")


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wraps the imports that only `extra` can satisfy."""
    if extra == "worker" and sys.platform != "linux":
        raise click.UsageError("Judging needs Linux. From here, use `kerneljudge login` and `submit` with a service.")
    if extra == "worker" and (missing := next((name for name in _OF_SANDBOXES if not find_spec(name)), None)):
        raise _advice(missing, extra)
    try:
        yield
    except ModuleNotFoundError as error:
        raise _advice(error.name, extra) from error


def _advice(package: str | None, extra: str) -> click.UsageError:
    return click.UsageError(
        f"This command needs the package {package!r}. Install kerneljudge with its `{extra}` extra: "
        f"pip install '.[{extra}]' in a checkout."
    )
