"""Shows what is going on, on stderr: a spinner in a terminal, and a line for each step elsewhere."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from kerneljudge.cli.terminal import say
from kerneljudge.contract.wording import spelled_out


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Yields a function to call with each step's description."""
    console = Console(stderr=True, highlight=False)
    if not console.is_terminal:
        seen: set[str] = set()

        def print_once(step: str) -> None:
            if step not in seen:
                seen.add(step)
                say(f"{step}...", err=True)

        yield print_once
        return
    columns = (SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True) as spinner:
        task = spinner.add_task("", total=None)
        yield lambda step: spinner.update(task, description=spelled_out(step))
