"""The option of the verbs that judge on this machine. It is not in `options`, which the service imports."""

import click

from kerneljudge.cli.extras import needs_extra


def _allow_own_escape(_: click.Context, __: click.Parameter, is_allowed: bool) -> None:
    if is_allowed:
        with needs_extra("worker"):
            from kerneljudge.pipeline import allow_sandbox_escape
        allow_sandbox_escape()


allow_own_escape = click.option(
    "--allow-sandbox-escape",
    is_flag=True,
    expose_value=False,
    callback=_allow_own_escape,
    help="Run even if this host offers no sandbox. The code can then read and change your files.",
)
