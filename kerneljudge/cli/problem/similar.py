import click

from kerneljudge.cli import options
from kerneljudge.cli.connection import connect
from kerneljudge.cli.terminal import say, show_json, show_table


@click.command()
@click.argument("slug")
@click.option("--contest", help="Compare only what this contest's teams have sent to it.")
@options.as_json
def similar(slug: str, contest: str | None, as_json: bool) -> None:
    """List pairs of accepted solutions that are alike. It needs an organizer's token, and changes no result."""
    with connect() as client:
        report = client.similar(slug, contest)
    if as_json:
        show_json(report)
        return
    rows = [
        (
            f"{pair.share:.0%}",
            pair.earlier.owner,
            pair.earlier.submission_id,
            pair.later.owner,
            pair.later.submission_id,
        )
        for pair in report.pairs
    ]
    show_table((">alike", "sent first", "id", "sent later", "id"), rows, "No two solutions are much alike.")
    say(f"Solutions compared: {report.compared}." + (f" Left out: {report.left_out}." if report.left_out else ""))
    if rows:
        query = f"?contest={report.contest}" if report.contest else ""
        say(f"See them side by side at {client.url}/organize/problems/{report.problem}/similar{query}")
