"""Private servers and `kerneljudge` processes, on loopback, for the length of a `with` block."""

import glob
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

KERNELJUDGE = [sys.executable, "-m", "kerneljudge"]


def eventually(condition, timeout_s=120):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def program(name, *also):
    found = shutil.which(name) or next((path for pattern in also for path in sorted(glob.glob(pattern))[::-1]), None)
    return found or pytest.skip(f"needs {name}")


def cli(*arguments, **environment):
    command = [*KERNELJUDGE, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, input="")


@contextmanager
def running(command, stop=subprocess.Popen.terminate, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            stop(process)
            try:
                process.wait(30)
            except subprocess.TimeoutExpired:
                process.kill()
                raise


@contextmanager
def serving(*arguments, verb="serve", **environment):
    """Yields the process and its address."""
    command = [*KERNELJUDGE, verb, "--port", "0", *map(str, arguments)]
    with running(command, env=os.environ | environment, stdout=subprocess.PIPE, text=True) as process:
        greeting = process.stdout.readline()
        assert greeting.startswith("Serving on http://127.0.0.1:"), greeting
        yield process, greeting.split()[-1]


@contextmanager
def redis_server():
    port = free_port()
    command = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with running(command, stdout=subprocess.DEVNULL, cwd=tempfile.gettempdir()):
        eventually(lambda: is_listening(port))
        yield f"redis://127.0.0.1:{port}/0"


@contextmanager
def postgres_server():
    """Yields a URL that lacks only the database's name."""
    programs = Path(program("postgres", "/usr/lib/postgresql/*/bin/postgres")).resolve().parent
    port, user = str(free_port()), "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        options = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        create = [
            programs / "initdb",
            "-D",
            "data",
            "-U",
            "judge",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-locale",
            "--no-sync",
        ]
        subprocess.run(create, check=True, **options)
        start = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F"]
        with running(start, stop=lambda process: process.send_signal(2), stderr=subprocess.DEVNULL, **options):
            ready = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", port]
            eventually(lambda: subprocess.run(ready).returncode == 0)
            yield f"postgresql://judge@127.0.0.1:{port}/"


def processes_with(text):
    """The live processes whose name, command line or starting environment holds `text`."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            is_live = (folder / "stat").read_bytes().rpartition(b") ")[2][:1] != b"Z"
            if is_live and any(
                text.encode() in (folder / name).read_bytes() for name in ("comm", "cmdline", "environ")
            ):
                found.append(int(folder.name))
        except OSError:
            pass
    return found
