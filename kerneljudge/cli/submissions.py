import click

from kerneljudge.cli import options
from kerneljudge.cli.connection import connect
from kerneljudge.cli.terminal import local_time, show_json, show_table
from kerneljudge.contract.wording import speedup_words


@click.command()
@click.argument("problem", required=False)
@options.limit
@options.as_json
def submissions(problem: str | None, limit: int, as_json: bool) -> None:
    """List your past submissions, newest first."""
    with connect() as client:
        past = client.submissions(problem, limit)
    rows = [
        (
            *(each.id, each.problem, "unranked" if each.unranked else each.verdict or each.state),
            *((f"{each.time_us:,.1f} µs", speedup_words(each.speedup)) if each.time_us and each.speedup else ("", "")),
            *(each.filename, local_time(each.submitted_at)),
        )
        for each in past
    ]
    if as_json:
        show_json(past)
    else:
        show_table((">id", "problem", "verdict", ">time", ">speedup", "file", "submitted"), rows, "There is none yet.")
