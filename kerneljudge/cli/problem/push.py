import sys
from collections import Counter

import click

from kerneljudge.cli import options
from kerneljudge.cli.connection import connect
from kerneljudge.cli.problem.check import exit_status, show_report
from kerneljudge.cli.progress import progress
from kerneljudge.cli.terminal import bad_argument, say, show_json
from kerneljudge.client import Client, ClientError
from kerneljudge.contract import Package, ProblemError, load_package
from kerneljudge.contract.service import VersionStatus


@click.command()
@click.argument("problem", nargs=-1, required=True)
@click.option(
    "--device", help="The device that checks it: `cuda`, `cpu`, or a model. Default: a GPU, if the service has one."
)
@click.option("--wait/--no-wait", default=True, show_default=True, help="Wait for the check.")
@click.option("--hidden", is_flag=True, help="Show it only to organizers, and in its contests once they start.")
@click.option(
    "--slug", help="The slug to publish it under, even if that replaces another problem.  [default: its name]"
)
@options.as_json
def push(
    problem: tuple[str, ...], device: str | None, wait: bool, hidden: bool, slug: str | None, as_json: bool
) -> None:
    """Send each PROBLEM to the service as a new version, which opens once a worker has checked it.

    It needs an organizer's token. PROBLEM is as for `problem check`, and so is the exit status, which is that
    of the worst outcome.
    """
    if slug and len(problem) > 1:
        raise click.BadParameter("It names one problem, so push one.", param_hint="--slug")
    packages = _read(problem)
    pushed: list[VersionStatus] = []
    with connect() as client:
        for package in packages:
            try:
                pushed.append(status := client.push(package, device, hidden=hidden, slug=slug))
            except ClientError as error:
                if len(packages) == 1 or not error.is_callers_fault or error.status in (401, 403):
                    raise
                say(f"{package.problem.slug} was refused. {error}", err=True)
            else:
                say(f"Pushed as version {status.number}: {client.url}{status.page}", err=True)
        pushed = [_follow(client, status, wait=wait, as_json=as_json) for status in pushed]
    if as_json:
        show_json(pushed[0] if len(packages) == 1 else pushed)
    elif len(packages) > 1 and wait:
        say(f"Opened {sum(status.is_current for status in pushed)} of {len(packages)}.")
    refused = [2] * (len(packages) - len(pushed))
    sys.exit(max([0, *refused, *(exit_status(status.report) for status in pushed if status.report)]))


def _read(problems: tuple[str, ...]) -> list[Package]:
    """None is sent unless all can be read."""
    try:
        packages = [load_package(each) for each in problems]
    except ProblemError as error:
        raise bad_argument("PROBLEM", error) from error
    ((slug, count),) = Counter(package.problem.slug for package in packages).most_common(1)
    if count > 1:
        raise click.BadParameter(f"{count} of them have the slug {slug}.", param_hint="PROBLEM")
    return packages


def _follow(client: Client, status: VersionStatus, *, wait: bool, as_json: bool) -> VersionStatus:
    if wait:
        with progress() as show:
            show(f"waiting for a worker to check {status.problem}")
            status = client.wait_for_check(status)
    if status.report and not as_json:
        show_report(status.report)
    if status.is_current:
        say(f"{'Hidden' if status.is_hidden else 'Open'} at {client.url}/problems/{status.problem}", err=True)
        others = [each for each in client.versions(status.problem) if each.number < status.number]
        old = next((each for each in others if each.state == "published"), status)
        if old.version != status.version:
            say(
                f"New rules have their own boards. Entries there: {status.ranked}, against {old.ranked} on those of "
                f"version {old.number}. To fill them: kerneljudge problem rejudge {status.problem}",
                err=True,
            )
    return status
