"""Runs a worker as a child process, for as long as this one lives."""

import logging
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

import click

_RESTART_DELAY_S = 2

log = logging.getLogger(__name__)


@contextmanager
def kept_worker(options: Sequence[str], **environment: str) -> Iterator[Callable[[], None]]:
    """A process of its own, started again if it dies. Yields a function that tells it of a new job.

    That is a byte on its stdin. It stops when its stdin ends, so it cannot outlive this process.
    """
    command = [sys.executable, "-P", "-m", "kerneljudge", "worker", "--embedded", *options]
    stopping = threading.Event()
    ours, stdin = socket.socketpair()

    def start() -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            command, stdin=stdin.fileno(), stdout=subprocess.PIPE, env=os.environ | environment, start_new_session=True
        )

    def wake() -> None:
        with suppress(OSError):  # it polls too
            ours.send(b".", socket.MSG_DONTWAIT)

    def keep_running(worker: subprocess.Popen[bytes]) -> None:
        while True:
            with worker:  # leaving waits for it
                while worker.poll() is None and not stopping.wait(_RESTART_DELAY_S):
                    pass
            if stopping.is_set():
                return
            log.error("A worker ended with status %s. Starting another.", worker.returncode)
            worker = start()

    with ours, stdin:
        first = start()
        if not (first.stdout and first.stdout.readline()):
            first.communicate()
            raise click.ClickException("The worker did not start. `kerneljudge serve --no-worker` serves without one.")
        keeper = threading.Thread(target=keep_running, args=(first,), daemon=True)  # a signal may come before `try`
        keeper.start()
        try:
            yield wake
        finally:
            stopping.set()
            ours.shutdown(socket.SHUT_WR)
            keeper.join()
