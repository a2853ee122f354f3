import json

import click
from rich.console import Console
from rich.table import Table

from kerneljudge.cli import options
from kerneljudge.cli.connection import configured_url, connect
from kerneljudge.cli.report import plain
from kerneljudge.contract import bundled_problems
from kerneljudge.contract.service import ProblemSummary


@click.command(name="list")
@click.option("--bundled", is_flag=True, help="The bundled problems, even when logged in to a service.")
@options.as_json
def list_problems(bundled: bool, as_json: bool) -> None:
    """List the service's problems, or the bundled ones if no service is set."""
    if bundled or not configured_url():
        summaries = [ProblemSummary.of(problem) for problem in bundled_problems()]
    else:
        with connect() as client:
            summaries = client.problems()
    if as_json:
        click.echo(json.dumps([summary.model_dump(mode="json") for summary in summaries], indent=2))
        return
    table = Table("problem", "title", "difficulty", "tags", box=None, pad_edge=False)
    for summary in summaries:
        table.add_row(
            plain(summary.slug), plain(summary.title), plain(summary.difficulty or ""), plain(", ".join(summary.tags))
        )
    Console(highlight=False).print(table)
