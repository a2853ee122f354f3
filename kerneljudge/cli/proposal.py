import sys
from pathlib import Path

import click
from pydantic import ValidationError

from kerneljudge.cli import options
from kerneljudge.cli.connection import connect
from kerneljudge.cli.problem.check import exit_status, show_report
from kerneljudge.cli.progress import progress
from kerneljudge.cli.terminal import say, show_json, show_table
from kerneljudge.contract import ProblemError, read_text
from kerneljudge.contract.files import faults_of
from kerneljudge.contract.proposal import Draft, module_name
from kerneljudge.contract.wording import spelled_out

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.group()
def proposal() -> None:
    """Propose a problem, and see what came of it."""


@proposal.command()
@click.argument("reference", type=_FILE)
@click.argument("solution", type=_FILE)
@click.option("--title", required=True, help="The problem's title.")
@click.option("--statement", type=_FILE, help="The problem's statement, in Markdown.")
@click.option("--prompt", type=_FILE, help="The prompt that produced the solution.")
@click.option("--eval", "is_eval", is_flag=True, help="Run both models in eval mode, as GPUCodeForces does.")
@click.option("--contest", help="Send it to this contest, which you must have entered.")
@options.as_json
def send(reference: Path, title: str, is_eval: bool, contest: str | None, as_json: bool, **files: Path | None) -> None:
    """Send a REFERENCE with a SOLUTION, and wait for their check. Exits as `problem check` does."""
    given = {"title": title, "contest": contest, "mode": "eval" if is_eval else "as_constructed"}
    try:
        texts = {name: read_text(path) for name, path in {"reference": reference, **files}.items() if path}
        draft = Draft.model_validate({**given, **texts, "reference_module": module_name(reference)})
    except ProblemError as error:
        raise click.UsageError(spelled_out(str(error))) from error
    except ValidationError as error:
        raise click.UsageError(spelled_out("\n".join(faults_of(error)))) from error
    with connect() as client:
        status = client.propose(draft)
        say(f"Proposed: {client.url}/proposals/{status.id}", err=True)
        with progress() as show:
            show("waiting for a worker to check it")
            status = client.wait_for_proposal(status.id)
    if as_json:
        show_json(status)
    elif status.report:
        show_report(status.report)
    sys.exit(exit_status(status.report) if status.report else 1)


@proposal.command(name="list")
@options.as_json
def list_proposals(as_json: bool) -> None:
    """List your proposals, with organizers' comments."""
    with connect() as client:
        proposals = client.proposals()
    rows = [(str(each.id), each.title, each.state, each.problem or "", each.comment) for each in proposals]
    if as_json:
        show_json(proposals)
    else:
        show_table((">id", "title", "state", "problem", "comment"), rows, "There is none yet.")
