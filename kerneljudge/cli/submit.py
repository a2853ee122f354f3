import sys
from pathlib import Path

import click

from kerneljudge.cli import options
from kerneljudge.cli.connection import connect
from kerneljudge.cli.progress import progress
from kerneljudge.cli.report import exit_status, show_result
from kerneljudge.cli.terminal import answer, say
from kerneljudge.client import Client
from kerneljudge.contract import Result
from kerneljudge.contract.result import phase_words
from kerneljudge.contract.service import SubmissionStatus
from kerneljudge.contract.sizes import Sizes
from kerneljudge.contract.wording import time_words


@click.command()
@options.problem
@options.source_file
@click.option("--device", help="`cuda`, `cpu`, or a model of device. Default: a GPU, if the service has one.")
@options.mode
@options.entry
@options.sizes
@click.option(
    "--wait/--no-wait",
    default=True,
    show_default=True,
    help="Wait for the verdict, or else print the id to give to `show`.",
)
@options.listing
@options.report
@options.as_json
def submit(
    problem: str,
    file: Path,
    device: str | None,
    mode: str,
    entry: str | None,
    sizes: Sizes | None,
    wait: bool,
    listing: str | None,
    report: Path | None,
    as_json: bool,
) -> None:
    """Send FILE, or a folder, to the service, and wait for its verdict. Exits as `judge` does."""
    with connect() as client:
        status = client.submit(problem, file, mode=mode, device=device, entry=entry, sizes=sizes)
        say(f"Submitted: {client.url}{status.page}", err=True)
        say(f"Anyone with that link can read the source, until `kerneljudge show {status.id} --revoke-link`.", err=True)
        if not wait:
            answer(status, status.id, as_json)
            return
        result = await_and_show(client, status, as_json=as_json, listing=listing, report=report)
    sys.exit(exit_status(result))


def await_and_show(
    client: Client,
    submitted: SubmissionStatus,
    *,
    as_json: bool = False,
    listing: str | None = None,
    report: Path | None = None,
) -> Result:
    """Waits for the verdict, but not for the time to be confirmed."""
    try:
        with progress() as show:
            status = client.wait(submitted.id, lambda now: show(_step(now)))
    except KeyboardInterrupt:
        say(f"\nIt is still being judged. Use `kerneljudge show {submitted.id}`, or `cancel`.", err=True)
        sys.exit(130)
    if status.result is None:
        raise click.ClickException("The submission was cancelled.")
    shown = status.result
    if status.time_us and status.baseline_us and not as_json:  # over its board's baseline, as on the site
        shown = shown.model_copy(update={"message": time_words(status.time_us, status.baseline_us)})
    show_result(shown, as_json=as_json, listing=listing, report=report)
    if status.unranked:
        say(f"It has been taken off the leaderboard: {status.unranked}", err=True)
    if status.confirmation:
        say(status.confirmation.message, err=True)
    return status.result


def _step(status: SubmissionStatus) -> str:
    if status.phase:
        return phase_words(status.phase, status.why_stock)
    return f"number {status.position} in the queue" if status.position else status.state
