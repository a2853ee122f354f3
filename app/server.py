"""`kerneljudge serve`: the API and the site, and without Redis a worker beside them."""

import logging
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext

import click
import uvicorn
from sqlalchemy import Engine

from app.main import create_app
from app.settings import Settings
from app.store import database, problems
from kerneljudge.contract import bundled_problems

_RESTART_DELAY_S = 2

log = logging.getLogger(__name__)


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise click.ClickException(f"Cannot listen on {host}:{port}: {reason}. Try another --port.") from error


def run_server(
    settings: Settings,
    engine: Engine,
    listener: socket.socket,
    worker_options: Sequence[str] | None,
    on_ready: Callable[[str], None],
) -> None:
    """Serves until interrupted. With `worker_options`, runs a worker too. `on_ready` gets the site's address."""
    _publish_bundled(engine)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # uvicorn raises it again once it has shut down
    host, port = listener.getsockname()[:2]
    with nullcontext() if worker_options is None else _embedded_worker(settings, worker_options):
        config = uvicorn.Config(create_app(settings, engine), log_config=None, timeout_graceful_shutdown=10)
        on_ready(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")
        uvicorn.Server(config).run([listener])


def _publish_bundled(engine: Engine) -> None:
    with database.sessions(engine).begin() as session:
        for problem in bundled_problems():
            problems.publish(session, problem)


@contextmanager
def _embedded_worker(settings: Settings, options: Sequence[str]) -> Iterator[None]:
    """A process of its own, started again if it dies. It stops when its stdin closes, so it cannot outlive this one."""
    command = [
        sys.executable,
        "-P",
        "-m",
        "kerneljudge",
        "worker",
        "--embedded",
        "--data",
        str(settings.data),
        *options,
    ]
    stopping = threading.Event()

    def start() -> subprocess.Popen[bytes]:
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)

    def keep_running(worker: subprocess.Popen[bytes]) -> None:
        while True:
            with worker:  # leaving closes its stdin, and waits for it
                while worker.poll() is None and not stopping.wait(_RESTART_DELAY_S):
                    pass
            if stopping.is_set():
                return
            log.error("The embedded worker ended with status %s. Starting another.", worker.returncode)
            worker = start()

    first = start()
    if not (first.stdout and first.stdout.readline()):
        first.communicate()
        raise click.ClickException("The embedded worker did not start. To serve without one, pass --no-worker.")
    keeper = threading.Thread(target=keep_running, args=(first,))
    keeper.start()
    try:
        yield
    finally:
        stopping.set()
        keeper.join()
