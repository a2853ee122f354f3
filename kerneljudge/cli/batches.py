import click

from kerneljudge.cli import options
from kerneljudge.cli.connection import connect
from kerneljudge.cli.terminal import local_time, show_json, show_table
from kerneljudge.contract import Verdict


@click.command()
@options.limit
@options.as_json
def batches(limit: int, as_json: bool) -> None:
    """List your batches on the service, newest first."""
    with connect() as client:
        past = client.batches(limit)
    if as_json:
        show_json(past)
        return
    rows = []
    for each in past:
        counts = (each.total, each.unfinished, each.cancelled, each.score.verdicts.get(Verdict.ACCEPTED, 0))
        started = local_time(each.started_at) if each.started_at else ""
        rows.append((each.id, *(f"{count:,}" for count in counts), each.first_item or "", started))
    headings = (">id", ">items", ">unfinished", ">cancelled", ">accepted", "first item", "started")
    show_table(headings, rows, "There is none yet.")
