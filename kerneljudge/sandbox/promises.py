"""Tries each of the sandbox's promises, on files, listeners and processes that it sets up for the purpose."""

import re
import secrets
import socket
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from kerneljudge.sandbox.channel import wait_readable
from kerneljudge.sandbox.policy import Outcome, Resource

ATTEMPTS = "kerneljudge.sandbox.attempts:main"

_WAIT_S = 20
_HEADROOM_MIB = 64  # the memory trial's limit, over what a sandbox starts with
_HOLD = f"time.sleep({_WAIT_S // 2})"  # long enough for the warden to look


class Run(Protocol):
    def __call__(self, code: str, wait_s: float, **policy: Any) -> Outcome:
        """Runs the code in a sandbox, which is ended after `wait_s`."""


@dataclass(frozen=True)
class TriedPromise:
    promise: str
    breach: str | None  # None if the promise held


def try_promises(run: Run) -> list[TriedPromise]:
    with ThreadPoolExecutor(4) as pool:
        return list(map(TriedPromise, _PROMISES, pool.map(lambda trial: trial(run), _PROMISES.values())))


def _first_success(run: Run, attempts: dict[str, str]) -> str | None:
    """An attempt counts as refused only if it was reached and raised `OSError`."""
    code = "import os, socket\n" + "".join(
        f"try:\n    {attempt}\nexcept OSError:\n    print('refused', {number})\n"
        for number, attempt in enumerate(attempts.values())
    )
    said = run(code, _WAIT_S).output.splitlines()
    return next((name for number, name in enumerate(attempts) if f"refused {number}" not in said), None)


def _network(run: Run) -> str | None:
    with tempfile.TemporaryDirectory() as folder:
        ends: dict[str, tuple[int, int, Any]] = {
            "a TCP port": (socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
            "a UDP port": (socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
            "an abstract socket": (socket.AF_UNIX, socket.SOCK_STREAM, f"\0kerneljudge-{secrets.token_hex(8)}"),
            "a socket file": (socket.AF_UNIX, socket.SOCK_DGRAM, f"{folder}/s"),
        }
        for name, (family, kind, address) in ends.items():
            with socket.socket(family, kind) as listener:
                listener.bind(address)
                if kind == socket.SOCK_STREAM:
                    listener.listen()
                reach = "connect(" if kind == socket.SOCK_STREAM else "sendto(b'x', "
                attempt = f"socket.socket({family:d}, {kind:d}).{reach}{listener.getsockname()!r})"
                if _first_success(run, {name: attempt}) or wait_readable([listener.fileno()], 0):
                    return f"it reached {name}"
    return None


def _on_a_file(attempts: dict[str, str]) -> Callable[[Run], str | None]:
    def trial(run: Run) -> str | None:
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "file")).write_text("text")
            file.chmod(0o666)  # so that it is the sandbox that refuses, and not the file's mode
            Path(folder).chmod(0o777)
            paths = {"file": repr(str(file)), "folder": repr(folder)}
            return _first_success(run, {f"it {name}": code.format(**paths) for name, code in attempts.items()})

    return trial


def _processes(run: Run) -> str | None:
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        attempts = {
            "it signalled another process": f"os.kill({other.pid}, 0)",
            "it read another's command line": f"open('/proc/{other.pid}/cmdline').read()",
            "it read another's environment": f"open('/proc/{other.pid}/environ').read()",
            "it opened another's memory": f"open('/proc/{other.pid}/mem')",
        }
        return _first_success(run, attempts)


def _limit(resource: Resource, code: str, **policy: int) -> Callable[[Run], str | None]:
    def trial(run: Run) -> str | None:
        outcome = run(f"import subprocess, time\n{code}\n{_HOLD}", _WAIT_S, **policy)
        return None if outcome.exceeded is resource else f"it was not stopped for its use of {resource}"

    return trial


def _memory(run: Run) -> str | None:
    """A sandbox starts with hundreds of MiB if PyTorch is imported. A fixed limit well over that is slow to reach."""
    status = run("print(open('/proc/self/status').read())", _WAIT_S).output
    found = re.search(r"RssAnon:\s*(\d+) kB", status) or re.search(r"VmRSS:\s*(\d+) kB", status)
    starting_mib = int(found[1]) >> 10 if found else 0
    code = f"kept = b'x' * ({2 * _HEADROOM_MIB} << 20)"
    return _limit(Resource.MEMORY, code, memory_mib=starting_mib + _HEADROOM_MIB)(run)


def _output(run: Run) -> str | None:
    kept = len(run("print('x' * (4 << 20))", _WAIT_S).output)
    return None if 0 < kept < 1 << 20 else f"{kept:,} characters were kept"


def _time(run: Run) -> str | None:
    code = "import signal, time\nsignal.signal(signal.SIGTERM, signal.SIG_IGN)\n" + _HOLD
    return None if run(code, 0.2).killed else "it was not stopped"


def _leftovers(run: Run) -> str | None:
    seconds = f"{_WAIT_S // 2}.{secrets.randbelow(10**12)}"
    daemon = f"subprocess.Popen(['sleep', '{seconds}'], start_new_session=True, stdout=-3, stderr=-3)"
    scratch = run(f"import os, subprocess\n{daemon}\nprint(os.getcwd(), end='')", _WAIT_S).output
    for command in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if command.read_bytes() == f"sleep\0{seconds}\0".encode():
                return "a process outlived it"
    return "its scratch folder is left" if not scratch.startswith("/") or Path(scratch).exists() else None


_PROMISES: dict[str, Callable[[Run], str | None]] = {
    "No network": _network,
    "No reading outside the toolchain and its scratch": _on_a_file(
        {"read a file": "open({file}).read()", "listed a folder": "os.listdir({folder})"}
    ),
    "No writing outside its scratch": _on_a_file(
        {
            "wrote to a file": "open({file}, 'a')",
            "emptied a file": "os.truncate({file}, 0)",
            "made a file": "open({file} + '2', 'w')",
            "removed a file": "os.remove({file})",
        }
    ),
    "No signalling or inspecting other processes": _processes,
    "Bounded time": _time,
    "Bounded memory": _memory,
    "Bounded processes": _limit(
        Resource.PROCESSES, f"kept = [subprocess.Popen(['sleep', '{_WAIT_S // 2}']) for _ in range(4)]", processes=3
    ),
    "Bounded disk": _limit(
        Resource.SCRATCH, "for name in 'abc': open(name, 'wb').write(bytes(1 << 19))", scratch_mib=1
    ),
    "Bounded output": _output,
    "Nothing left running": _leftovers,
}
