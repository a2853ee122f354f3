import click

from kerneljudge.cli import options
from kerneljudge.cli.connection import configured_url, connect
from kerneljudge.cli.terminal import show_json, show_table
from kerneljudge.contract import bundled_problems
from kerneljudge.contract.service import ProblemSummary


@click.command(name="list")
@click.option("--bundled", is_flag=True, help="List the bundled problems, even when logged in to a service.")
@click.option("--search", default="", help="Only problems with these words in their slug, title or tags.")
@click.option("--tag", default="", help="Only problems with this tag or difficulty.")
@options.as_json
def list_problems(bundled: bool, search: str, tag: str, as_json: bool) -> None:
    """List the service's problems, or the bundled ones if no service is set."""
    if bundled or not configured_url():
        summaries = [ProblemSummary.of(problem) for problem in bundled_problems()]
    else:
        with connect() as client:
            summaries = client.problems()
    summaries = [summary for summary in summaries if summary.matches(search, tag)]
    rows = [(each.slug, each.title, each.difficulty or "", ", ".join(each.tags)) for each in summaries]
    if as_json:
        show_json(summaries)
    else:
        show_table(("problem", "title", "difficulty", "tags"), rows, "There is no such problem.")
