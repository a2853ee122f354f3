"""A worker or a server that is told to stop at an awkward moment."""

import os
import subprocess
import sys

import pytest

from kerneljudge_app.settings import Settings
from tests.processes import free_port
from tests.service.store import Store

pytestmark = pytest.mark.slow

PRELUDE = """
import signal, threading

class Finalized:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)

def to_another_thread():
    threading.Timer(0.5, signal.raise_signal, [signal.SIGTERM]).start()

def after(owner, name, then):
    first = getattr(owner, name)
    setattr(owner, name, lambda *arguments, **named: (first(*arguments, **named), then())[0])
"""
WORKER = """
from celery.worker import WorkController
from kerneljudge_worker import main

main._require_sandbox = lambda *_, **__: None
{moment}
main.run_worker(None, ["cpu"], 2, quiet=True, allow_escape=False, embedded=False)
"""
SERVER = """
from kerneljudge_app.ops import commands
from kerneljudge_app.ops import server

{moment}
commands.serve(["--no-worker", "--port=0"])
"""


@pytest.mark.parametrize(
    "moment",
    [
        "after(main, '_await_schema', Finalized)",
        "after(main.Worker, '__enter__', lambda: signal.raise_signal(signal.SIGTERM))",
        "after(main, 'consume_tasks', to_another_thread)",
        "WorkController.start = lambda _: (to_another_thread(), 1 / 0)",
    ],
    ids=["in-a-finalizer", "as-its-threads-start", "to-another-thread", "while-celery-fails"],
)
def test_a_worker_stops_whenever_it_is_told_to(tmp_path, moment):
    settings = {"KERNELJUDGE_DATA": str(tmp_path), "KERNELJUDGE_REDIS_URL": f"redis://127.0.0.1:{free_port()}/0"}
    with Store(Settings(data=tmp_path)):
        command = [sys.executable, "-c", PRELUDE + WORKER.format(moment=moment)]
        done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, timeout=90)
    assert (done.returncode, "ZeroDivisionError" in done.stderr) == (0, "1 / 0" in moment), done.stderr


@pytest.mark.parametrize(
    "moment",
    [
        "after(server, '_publish_bundled', lambda: signal.raise_signal(signal.SIGTERM))",
        "after(server, '_offer_first_admin', Finalized)",
        "after(server, '_offer_first_admin', to_another_thread)",
    ],
    ids=["as-it-publishes", "in-a-finalizer", "to-another-thread"],
)
def test_a_server_stops_whenever_it_is_told_to(tmp_path, moment):
    command = [sys.executable, "-c", PRELUDE + SERVER.format(moment=moment)]
    environment = os.environ | {"KERNELJUDGE_DATA": str(tmp_path)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
