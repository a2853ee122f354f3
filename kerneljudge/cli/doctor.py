import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import click
from rich.console import Console

from kerneljudge.cli import options
from kerneljudge.cli.extras import needs_extra
from kerneljudge.cli.progress import progress
from kerneljudge.cli.terminal import plain, say, show_json
from kerneljudge.contract import Environment
from kerneljudge.sqlite import sqlite_fault

_STYLES = {"ok": "green", "absent": "yellow", "FAILED": "bold red"}


@dataclass
class _Report:
    host: dict[str, str]
    environment: Environment | None = None
    sections: dict[str, list[dict[str, str]]] = field(default_factory=dict)

    def add(self, section: str, name: str, fault: str | None, *, is_failure: bool = True) -> None:
        state = "ok" if not fault else "FAILED" if is_failure else "absent"
        self.sections.setdefault(section, []).append({"name": name, "state": state, "detail": fault or ""})

    @property
    def facts(self) -> dict[str, str]:
        found = {}
        if environment := self.environment:
            found = {"device": environment.device_name, "driver": environment.driver or "", **environment.versions}
            found["sandbox"] = ", ".join(environment.sandbox)
        return {name: value for name, value in (found | self.host).items() if value}


@click.command()
@options.local_device
@click.option(
    "--report", "for_bug", is_flag=True, help="Print Markdown for a bug report, with your home folder's path left out."
)
@options.as_json
def doctor(device: str | None, for_bug: bool, as_json: bool) -> None:
    """Test this machine as a judge.

    Reports the device and the toolchain, tries each of the sandbox's promises, checks the internals of PyTorch and
    Triton that the judge relies on, and judges a file in each language. Exits with 1 if anything fails. A language that
    this host lacks is not a failure.
    """
    with needs_extra("worker"):
        from kerneljudge import pipeline
    report = _Report(pipeline.describe_host())
    try:
        with progress() as show:
            _examine(report, device, show)
    except pipeline.DeviceUnavailable as error:
        report.add("setup", "The judge starts", str(error))
    if as_json:
        show_json({"environment": report.environment, "host": report.host, **report.sections})
    elif for_bug:
        _show_for_bug(report)
    else:
        _show(report)
    sys.exit(int(any(row["state"] == "FAILED" for rows in report.sections.values() for row in rows)))


def _examine(report: _Report, device: str | None, show: Callable[[str], None]) -> None:
    from kerneljudge import pipeline

    report.add("setup", "Disk space", pipeline.check_disks())
    if unusable := pipeline.unusable_gpu():
        report.add("setup", "GPU", unusable, is_failure=False)
    report.add("setup", "SQLite", sqlite_fault(), is_failure=False)
    show("starting a sandbox")
    report.environment = pipeline.describe_device(device)
    show("trying the sandbox's promises")
    for trial in pipeline.check_sandbox(device):
        report.add("promises", trial.promise, trial.breach)
    show("checking PyTorch's and Triton's internals")
    proofs = pipeline.Proofs(device)
    for name, fault in proofs.self_check(afresh=True).private_parts.items():
        report.add("internals", name, fault)
    for number, name in enumerate(names := proofs.names(), 1):
        show(f"judging a file in each language, which takes a minute the first time: {name} ({number} of {len(names)})")
        proof = proofs.prove(name)
        report.add("languages", name, proof.reason, is_failure=proof.state == "failed")


def _said(row: dict[str, str]) -> str:
    return ": ".join(filter(None, (row["name"], row["detail"])))


def _show(report: _Report) -> None:
    console = Console(highlight=False, soft_wrap=True)
    for name, value in report.facts.items():
        console.print(plain(f"{name:12} {value}"))
    for title, rows in report.sections.items():
        console.print(plain(f"\n{title.capitalize()}", "bold"))
        for row in rows:
            console.print(plain(f"  {row['state']:7}", _STYLES[row["state"]]), plain(_said(row)))


def _show_for_bug(report: _Report) -> None:
    lines = [f"{name:12} {value}" for name, value in report.facts.items()]
    for title, rows in report.sections.items():
        others = [f"  {row['state']:7} {_said(row)}" for row in rows if row["state"] != "ok"]
        lines += [f"{title:12} {len(rows) - len(others)} of {len(rows)} ok", *others]
    for line in ("```text", *lines, "```"):
        say(line.replace(f"{Path.home()}/", "~/"))
