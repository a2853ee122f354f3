"""The `kerneljudge` command: one module a verb. Only this package prints.

Other packages add verbs through the `kerneljudge.commands` entry points.
"""

import ast
import atexit
import gc
import importlib.util
import io
import sys
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

import click
from click.shell_completion import CompletionItem

from kerneljudge.version import __version__

_OWN_VERBS = (
    *("batch", "batches", "cancel", "compare", "completion", "contest", "doctor", "judge", "leaderboard", "login"),
    *("logout", "prepare", "problem", "proposal", "results", "show", "signup", "submissions", "submit", "token"),
    "unrank",
)
_PLUGIN_GROUP = "kerneljudge.commands"


class _Verbs(click.Group):
    """Imports a verb only to run it. Importing all of them would add half a second to `--help` and to each Tab."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_verbs())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return verb.load() if (verb := _verbs().get(cmd_name)) else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, _summary(verb)) for name, verb in _verbs().items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        fitting = (verb for name, verb in _verbs().items() if name.startswith(incomplete))
        options = click.Command.shell_complete(self, ctx, incomplete)
        return [*(CompletionItem(verb.name, help=_summary(verb)) for verb in fitting), *options]


def _verbs() -> dict[str, EntryPoint]:
    own = [EntryPoint(name, f"{__name__}.{name}:{name}", _PLUGIN_GROUP) for name in _OWN_VERBS]
    return {verb.name: verb for verb in sorted([*own, *entry_points(group=_PLUGIN_GROUP)], key=lambda each: each.name)}


def _summary(verb: EntryPoint) -> str:
    """The first sentence of its docstring, read from its source."""
    spec = importlib.util.find_spec(verb.module)
    body = ast.parse(Path(spec.origin).read_bytes()).body if spec and spec.origin else []
    found = (ast.get_docstring(node) for node in body if isinstance(node, ast.FunctionDef) and node.name == verb.attr)
    return (next(found, None) or "").partition("\n")[0].partition(". ")[0].rstrip(".") + "."


@click.group(name="kerneljudge", cls=_Verbs, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="kerneljudge")
def main() -> None:
    """A judge for GPU kernel contests."""
    atexit.register(gc.freeze)  # Python's last collections would delay a server's exit by a third of a second
    if isinstance(sys.stdout, io.TextIOWrapper):  # the locale's encoding may lack µ, or a contestant's name
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
