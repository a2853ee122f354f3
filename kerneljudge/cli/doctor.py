import sys

import click
from rich.console import Console

from kerneljudge.cli import options
from kerneljudge.cli.extras import needs_extra
from kerneljudge.cli.progress import progress
from kerneljudge.cli.terminal import plain, show_json
from kerneljudge.contract import Verdict

_STYLES = {"ok": "green", "absent": "yellow", "FAILED": "bold red"}
_LANGUAGE_STATES = {Verdict.ACCEPTED: "ok", Verdict.UNSUPPORTED: "absent"}


@click.command()
@options.local_device
@options.as_json
def doctor(device: str | None, as_json: bool) -> None:
    """Test this machine as a judge.

    Reports the device and the toolchain, tries each of the sandbox's promises, checks the internals of PyTorch and
    Triton that the judge relies on, and judges a file in each language. Exits with 1 if anything fails. A language that
    this host lacks is not a failure.
    """
    with needs_extra("worker"):
        from kerneljudge import pipeline
    try:
        with progress() as show:
            show("trying the sandbox")
            environment, trials = pipeline.describe_device(device), pipeline.check_sandbox(device)
            private_parts = pipeline.check_private_parts(device)
            show("judging a file in each language (the first time, this takes a minute or two)")
            results = pipeline.check_languages(device)
    except pipeline.DeviceUnavailable as error:
        raise click.ClickException(str(error)) from error
    sections = {
        "promises": [_row(each.promise, "FAILED" if each.breach else "ok", each.breach) for each in trials],
        "internals": [_row(name, "FAILED" if fault else "ok", fault) for name, fault in private_parts.items()],
        "languages": [
            _row(name, _LANGUAGE_STATES.get(result.verdict, "FAILED"), result.message)
            for name, result in results.items()
        ],
    }
    if as_json:
        show_json({"environment": environment, **sections})
    else:
        console = Console(highlight=False, soft_wrap=True)
        facts = {"device": environment.device_name, "driver": environment.driver, **environment.versions}
        for name, value in {**facts, "sandbox": ", ".join(environment.sandbox)}.items():
            if value:
                console.print(plain(f"{name:12} {value}"))
        for title, rows in sections.items():
            console.print(plain(f"\n{title.capitalize()}", "bold"))
            for row in rows:
                said = ": ".join(filter(None, (row["name"], row["detail"])))
                console.print(plain(f"  {row['state']:7}", _STYLES[row["state"]]), plain(said))
    sys.exit(int(any(row["state"] == "FAILED" for rows in sections.values() for row in rows)))


def _row(name: str, state: str, detail: str | None) -> dict[str, str]:
    return {"name": name, "state": state, "detail": detail if detail and state != "ok" else ""}
