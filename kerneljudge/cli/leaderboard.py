import click
from rich.console import Console
from rich.table import Column, Table

from kerneljudge.cli import options
from kerneljudge.cli.connection import connect
from kerneljudge.cli.report import plain
from kerneljudge.contract.service import Leaderboard


@click.command()
@click.argument("problem")
@click.option("--device", help="`cuda`, `cpu`, or a model. Default: the busiest GPU board.")
@options.as_json
def leaderboard(problem: str, device: str | None, as_json: bool) -> None:
    """Show each user's best time on PROBLEM."""
    with connect() as client:
        board = client.leaderboard(problem, device)
    if as_json:
        click.echo(board.model_dump_json(indent=2))
    else:
        show_leaderboard(board)


def show_leaderboard(board: Leaderboard) -> None:
    console = Console(highlight=False)
    if board.entries:
        rank, time, speedup = (Column(name, justify="right") for name in ("rank", "time", "speedup"))
        table = Table(rank, "user", time, speedup, box=None, padding=(0, 0, 0, 2))
        for entry in board.entries:
            table.add_row(str(entry.rank), plain(entry.user), f"{entry.time_us:,.1f} µs", f"{entry.speedup:.2f}x")
        console.print(plain(f"Leaderboard: {board.problem} on {board.device}", "bold"), table)
    else:
        console.print(plain(f"Nothing is ranked for {board.problem} on that device yet."))
    if others := [device for device in board.devices if device != board.device]:
        console.print(plain(f"Other boards: {', '.join(others)}"))
