"""Runs a worker as a child process, for as long as this one lives."""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import click

_RESTART_DELAY_S = 2

log = logging.getLogger(__name__)


@contextmanager
def kept_worker(options: Sequence[str], **environment: str) -> Iterator[None]:
    """A process of its own, started again if it dies. It stops when its stdin closes, so it cannot outlive this one."""
    command = [sys.executable, "-P", "-m", "kerneljudge", "worker", "--embedded", *options]
    stopping = threading.Event()

    def start() -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | environment, start_new_session=True
        )

    def keep_running(worker: subprocess.Popen[bytes]) -> None:
        while True:
            with worker:  # leaving closes its stdin, and waits for it
                while worker.poll() is None and not stopping.wait(_RESTART_DELAY_S):
                    pass
            if stopping.is_set():
                return
            log.error("A worker ended with status %s. Starting another.", worker.returncode)
            worker = start()

    first = start()
    if not (first.stdout and first.stdout.readline()):
        first.communicate()
        raise click.ClickException("The worker did not start. `kerneljudge serve --no-worker` serves without one.")
    keeper = threading.Thread(target=keep_running, args=(first,), daemon=True)  # a signal may come before `try`
    keeper.start()
    try:
        yield
    finally:
        stopping.set()
        keeper.join()
