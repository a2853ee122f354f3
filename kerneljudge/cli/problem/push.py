import sys

import click

from kerneljudge.cli import options
from kerneljudge.cli.connection import connect
from kerneljudge.cli.problem.check import exit_status, show_report
from kerneljudge.cli.progress import progress
from kerneljudge.cli.terminal import bad_argument, say, show_json
from kerneljudge.contract import ProblemError, load_package


@click.command()
@click.argument("problem")
@click.option(
    "--device", help="Where it is checked: `cuda`, `cpu`, or a model. Default: a GPU, if the service has one."
)
@click.option("--wait/--no-wait", default=True, show_default=True, help="For the check.")
@click.option("--hidden", is_flag=True, help="Hide it from all but organizers, and its contests from their start.")
@click.option("--slug", help="To publish it under, even if that replaces another problem.  [default: its name]")
@options.as_json
def push(problem: str, device: str | None, wait: bool, hidden: bool, slug: str | None, as_json: bool) -> None:
    """Send PROBLEM to the service as a new version, which opens once a worker has checked it.

    It needs an organizer's token. Takes what `check` takes, and exits as it does.
    """
    try:
        package = load_package(problem)
    except ProblemError as error:
        raise bad_argument("PROBLEM", error) from error
    with connect() as client:
        status = client.push(package, device, hidden=hidden, slug=slug)
        say(f"Pushed as version {status.number}: {client.url}{status.page}", err=True)
        if wait:
            with progress() as show:
                show("waiting for a worker to check it")
                status = client.wait_for_check(status)
        others = [each for each in client.versions(status.problem) if each.number < status.number]
    if as_json:
        show_json(status)
    elif status.report:
        show_report(status.report)
    if status.is_current:
        say(f"{'Hidden' if status.is_hidden else 'Open'} at {client.url}/problems/{status.problem}", err=True)
        old = next((each for each in others if each.state == "published"), status)
        if old.version != status.version:
            say(
                f"New rules have their own boards. Entries there: {status.ranked}, against {old.ranked} on those of "
                f"version {old.number}. To fill them: kerneljudge problem rejudge {status.problem}",
                err=True,
            )
    sys.exit(exit_status(status.report) if status.report else 0)
