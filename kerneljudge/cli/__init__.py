"""The `kerneljudge` command: one module a verb. Only this package prints.

Other packages add verbs through the `kerneljudge.commands` entry points.
"""

import importlib
from importlib.metadata import entry_points

import click

from kerneljudge.version import __version__

_OWN_VERBS = ("batch", "cancel", "doctor", "judge", "leaderboard", "login", "prepare", "problem", "submit", "token")
_PLUGIN_GROUP = "kerneljudge.commands"


class _Verbs(click.Group):
    """Imports a verb only when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*_OWN_VERBS, *entry_points(group=_PLUGIN_GROUP).names})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command: click.Command | None = None
        if cmd_name in _OWN_VERBS:
            command = getattr(importlib.import_module(f"{__name__}.{cmd_name}"), cmd_name)
        elif cmd_name in (plugins := entry_points(group=_PLUGIN_GROUP)).names:
            command = plugins[cmd_name].load()
        return command


@click.group(name="kerneljudge", cls=_Verbs, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="kerneljudge")
def main() -> None:
    """A judge for GPU kernel contests."""
