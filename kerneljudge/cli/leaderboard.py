import click

from kerneljudge.cli import options
from kerneljudge.cli.connection import connect
from kerneljudge.cli.terminal import local_time, say, show_json, show_table
from kerneljudge.contract.contest import Standing
from kerneljudge.contract.service import Entry, Leaderboard
from kerneljudge.contract.wording import speedup_words


@click.command()
@options.problem
@click.option("--device", help="`cuda`, `cpu`, or a model of device. Default: the busiest GPU board.")
@options.limit
@options.as_json
def leaderboard(problem: str, device: str | None, limit: int, as_json: bool) -> None:
    """Show each user's best time on PROBLEM."""
    with connect() as client:
        board = client.leaderboard(problem, device, limit)
    if as_json:
        show_json(board)
    else:
        show_leaderboard(board)


def show_leaderboard(board: Leaderboard) -> None:
    rows = [_row(each) for each in board.entries]
    if rows:
        say(f"Leaderboard: {board.problem} on {board.device}")
    nothing = f"Nothing is ranked for {board.problem} on that device yet."
    show_table((">rank", "user", ">time", ">interval", ">speedup", "language"), rows, nothing)
    if board.baseline_us:
        say(f"Each speedup is over the reference's {board.baseline_us:,.1f} µs.")
    if board.confirming:
        say(f"Times that are being confirmed, and are not shown yet: {board.confirming}.")
    if len(board.clock_versions) > 1:
        say(
            "Its times come from several versions of the judge's clock, so they do not compare fairly. "
            f"An organizer mends that with `kerneljudge problem rejudge {board.problem}`."
        )
    if board.frozen_at:
        say(f"A contest has frozen it: uploads since {local_time(board.frozen_at)} appear at its reveal.")
    if others := [device for device in board.devices if device != board.device]:
        say(f"Other boards: {', '.join(others)}")


def _row(entry: Entry) -> tuple[str, ...]:
    times = (f"{entry.time_us:,.1f} µs", f"± {entry.margin_us:,.2f}", speedup_words(entry.speedup))
    return (rank_of(entry), entry.user, *times, entry.language.label if entry.language else "")


def rank_of(row: Entry | Standing) -> str:
    return f"{'=' * row.is_tied}{row.rank or '-'}"
