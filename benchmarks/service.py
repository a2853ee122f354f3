"""A private embedded service for a benchmark, on loopback."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from kerneljudge.client import Client
from kerneljudge.contract import Problem
from kerneljudge_app.settings import Settings
from kerneljudge_app.store import database, problems, users

# A second judgement of one file would share the device with the next file, whose judging is being timed.
_JUDGED_ONCE = {"KERNELJUDGE_CONFIRMATIONS": "0", "KERNELJUDGE_RANK_DISTURBED": "1"}


@contextmanager
def service(published: Iterable[Problem], device: str) -> Iterator[tuple[Client, int]]:
    """Yields a client, and the id of the server's process."""
    with tempfile.TemporaryDirectory() as data:
        engine = database.connect(Settings(data=Path(data), database_url=None).database)
        database.migrate(engine)
        with database.sessions(engine).begin() as session:
            token = users.issue_token(session, users.add_user(session, "benchmark"))
            for problem in published:
                problems.publish(session, problem)
        engine.dispose()
        command = [sys.executable, "-m", "kerneljudge", "serve", "--data", data, "--port", "0", "--device", device]
        log = Path(data, "log")
        with (
            log.open("w") as errors,
            subprocess.Popen(
                command,
                env=os.environ | {"KERNELJUDGE_UPLOADS_PER_MINUTE": "100000"} | _JUDGED_ONCE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            ) as server,
        ):
            try:
                if not (greeting := server.stdout and server.stdout.readline()):
                    raise click.ClickException(f"The service did not start:\n{log.read_text()}")
                with Client(greeting.split()[-1], token) as client:
                    yield client, server.pid
            finally:
                server.terminate()


@contextmanager
def serving(module: list[str], environment: dict[str, str]) -> Iterator[tuple[int, int]]:
    """Runs a module whose first line of output ends in its port. Yields that, and the id of the process."""
    command = [sys.executable, "-m", *module]
    with subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout is not None
            yield int(process.stdout.readline().rpartition(b":")[2]), process.pid
        finally:
            process.terminate()
