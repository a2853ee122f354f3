"""The caller's side: starts the fork server, and holds each sandbox by its sockets."""

import os
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from kerneljudge.sandbox import libc
from kerneljudge.sandbox.channel import Channel, ChannelClosed
from kerneljudge.sandbox.policy import RESUME, STOP, Order, Outcome, Policy, Started

_START_TIMEOUT_S = 300  # the first sandbox waits for the server's imports, perhaps from a cold network disk
_KILL_TIMEOUT_S = 120  # the driver can take a while to tear down a context whose kernel never ends


class SandboxError(Exception):
    """The sandbox itself failed. Nothing that ran inside it is to blame."""


class Sandbox:
    """One confined process tree. Leaving the `with` block kills whatever is left of it."""

    def __init__(
        self, warden: socket.socket, payload: socket.socket, brake: socket.socket, pause: socket.socket
    ) -> None:
        self.channel = Channel(payload)
        self.brake_fd = brake.fileno()
        self.layers: tuple[str, ...] = ()
        self._warden_socket, self._warden, self._brake = warden, Channel(warden), brake
        self._pause, self._is_paused = pause, False  # a second brake, for the caller's own use
        self._pausing = threading.Lock()
        self._outcome: Outcome | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.finish()
        finally:
            self._close()

    def kill(self) -> None:
        """Does not wait."""
        with suppress(OSError):  # the warden has ended by itself
            self._warden_socket.shutdown(socket.SHUT_WR)

    def finish(self, grace_s: float = 0) -> Outcome:
        """Gives the payload `grace_s` to end by itself, kills it, and returns once all its processes are gone."""
        if self._outcome is None:
            with suppress(ChannelClosed):
                self._outcome = self._warden.poll(Outcome, timeout_s=grace_s)
                if self._outcome is None:
                    self.kill()
                    self._outcome = self._warden.poll(Outcome, timeout_s=_KILL_TIMEOUT_S)
        if self._outcome is None:
            raise SandboxError("a sandbox's warden ended without a report")
        return self._outcome

    def _start(self, order: Order) -> None:
        self._warden.send(order)
        started = self.channel.poll(Started, timeout_s=_START_TIMEOUT_S)
        if started is None or started.fault:
            raise SandboxError(started.fault if started else f"no sandbox started within {_START_TIMEOUT_S} s")
        self.layers = started.layers

    def _close(self) -> None:
        self.channel.close()
        self._warden.close()
        self._brake.close()
        with self._pausing:
            self._pause.close()


def set_paused(sandboxes: Sequence[Sandbox], is_paused: bool) -> None:
    """Stops or resumes all their processes, and returns once that is done. One that is ending is waited for."""
    with ExitStack() as stack:
        asked = []
        for sandbox in sandboxes:
            if sandbox._is_paused != is_paused:
                stack.enter_context(sandbox._pausing)
                sandbox._is_paused = is_paused
                with suppress(OSError):  # it has ended
                    sandbox._pause.sendall(STOP if is_paused else RESUME)
                    asked.append(sandbox)
        for sandbox in asked:
            with suppress(OSError):
                sandbox._pause.recv(1)


class Brake:
    """Stops and resumes all of another sandbox's processes, for a holder that may not signal them itself."""

    def __init__(self, fd: int) -> None:
        self._socket = socket.socket(fileno=fd)

    def close(self) -> None:
        self._socket.close()

    def stop(self) -> None:
        self._ask(STOP)

    def resume(self) -> None:
        self._ask(RESUME)

    def _ask(self, request: bytes) -> None:
        with suppress(ConnectionError):
            self._socket.sendall(request)
            if self._socket.recv(1):
                return
        raise ChannelClosed


class Launcher:
    """Starts sandboxes from a fork server that has imported `preload` and has only `environment`. Thread-safe."""

    def __init__(self, preload: Sequence[str], environment: Mapping[str, str]) -> None:
        self._command = [sys.executable, "-P", "-u", "-m", "kerneljudge.sandbox.forkserver", *preload]
        search = [os.path.abspath(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
        if (home := str(Path(__file__).parents[2])) not in search and not home.endswith("-packages"):
            search.append(home)
        self._environment = {**environment, "PYTHONPATH": os.pathsep.join(search), "TMPDIR": tempfile.gettempdir()}
        self._lock = threading.Lock()
        self._server: _ForkServer | None = None

    def launch(self, payload: str, policy: Policy) -> Sandbox:
        ours, theirs = zip(*(socket.socketpair() for _ in range(4)), strict=True)
        sandbox = Sandbox(*ours)
        try:
            with self._lock, theirs[0], theirs[1], theirs[2], theirs[3]:
                if self._server is None or not self._server.is_running():
                    self._discard_server()
                    self._server = _ForkServer(self._command, self._environment)
                server = self._server
                server.fork([end.fileno() for end in theirs])
            sandbox._start(Order(payload=payload, policy=policy))
        except BaseException as error:
            sandbox._close()
            if isinstance(error, ChannelClosed | ConnectionError):
                raise SandboxError(f"the fork server failed: {server.last_words()}") from error
            raise
        return sandbox

    def close(self) -> None:
        with self._lock:
            self._discard_server()

    def _discard_server(self) -> None:
        if self._server is not None:
            self._server.close()
            self._server = None


class _ForkServer:
    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self._requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._log = libc.memfd_create("forkserver-log")
        # In a session of its own, a Ctrl-C or a kill of the caller's group leaves the wardens alive to clean up.
        with theirs:
            self._process = subprocess.Popen(
                command,
                stdin=theirs.fileno(),
                stdout=self._log,
                stderr=self._log,
                env=environment,
                cwd="/",
                start_new_session=True,
            )

    def is_running(self) -> bool:
        return self._process.poll() is None

    def fork(self, fds: Sequence[int]) -> None:
        socket.send_fds(self._requests, [b"f"], fds)

    def last_words(self) -> str:
        size = os.fstat(self._log).st_size
        lines = os.pread(self._log, 2000, max(size - 2000, 0)).decode(errors="replace").strip().splitlines()
        return lines[-1] if lines else "it said nothing"

    def close(self) -> None:
        self._requests.close()
        self._process.kill()
        self._process.wait()
        os.close(self._log)
