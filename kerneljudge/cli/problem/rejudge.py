import click
from rich.console import Console
from rich.table import Table

from kerneljudge.cli import options
from kerneljudge.cli.connection import connect
from kerneljudge.cli.leaderboard import show_leaderboard
from kerneljudge.cli.progress import progress
from kerneljudge.cli.terminal import plain, show_json
from kerneljudge.contract.service import RejudgeState, RejudgeStatus


@click.command()
@click.argument("slug")
@click.option(
    "--apply", "decision", flag_value="apply", help="When it ends, make the new results count. The old ones are kept."
)
@click.option("--discard", "decision", flag_value="discard", help="Stop the open rejudge, and drop it.")
@options.as_json
def rejudge(slug: str, decision: str | None, as_json: bool) -> None:
    """Judge the ranked submissions to SLUG again, by its current version, and show what would change.

    It goes on in the background if you stop this, and running this again picks it up.
    """
    with connect() as client:
        status = client.rejudge(slug)
        if decision == "discard":
            status = client.discard_rejudge(status.id)
        else:
            with progress() as show:
                status = client.wait_for_rejudge(status.id, lambda now: show(f"{now.done} of {now.total} are judged"))
        if decision == "apply":
            status = client.apply_rejudge(status.id)
    if as_json:
        show_json(status)
    else:
        _show(status)


def _show(status: RejudgeStatus) -> None:
    console = Console(highlight=False)
    if status.changes and status.state is not RejudgeState.DISCARDED:
        table = Table("submission", "user", "before", "after", box=None, pad_edge=False)
        for each in status.changes:
            sides = ((each.old_verdict, each.old_time_us), (each.new_verdict, each.new_time_us))
            said = (f"{time_us:,.1f} µs" if time_us else verdict or "no result" for verdict, time_us in sides)
            table.add_row(plain(each.submission_id), plain(each.user), *said)
        console.print(table)
        for each in status.changes:
            if not each.new_time_us:
                console.print(plain(f"{each.submission_id}: {each.new_message}"), soft_wrap=True)
    for board in status.boards:
        show_leaderboard(board.model_copy(update={"devices": []}))
    faults = f" {status.faults} met a fault of the judge, and keep their old results." if status.faults else ""
    ending = {
        RejudgeState.READY: f"To apply that: kerneljudge problem rejudge {status.problem} --apply",
        RejudgeState.APPLIED: "It is applied.",
    }.get(status.state, "It is discarded.")
    summary = f"{status.done} of {status.total} were judged by version {status.number}, and {status.changed} differ."
    console.print(plain(f"{summary}{faults}\n{ending}"), soft_wrap=True)
