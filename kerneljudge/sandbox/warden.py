"""The warden: the unconfined parent of one payload. It watches, stops, resumes, kills and cleans up."""

import itertools
import os
import pkgutil
import signal
import tempfile
import time
import traceback
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import NoReturn

from kerneljudge.sandbox import cgroups, libc, namespaces, usage
from kerneljudge.sandbox.channel import Channel, ChannelClosed, wait_readable
from kerneljudge.sandbox.confine import confine
from kerneljudge.sandbox.policy import NOT_SET_UP, STOP, Order, Outcome, Policy, Resource, Started

_WATCH_INTERVAL_S = 0.1
_STOP_TIMEOUT_S = 1
_KEPT_OUTPUT_BYTES = 16 << 10  # at each end


def guard(caller_fd: int, payload_fd: int, brake_fds: Sequence[int], python: Sequence[str]) -> None:
    """Runs one sandbox from start to end. The caller asks for the end by closing its socket, or by dying."""
    caller = Channel(caller_fd)
    order, warden_pid = caller.receive(Order), os.getpid()
    policy = order.policy
    try:
        with nullcontext() if policy.guards_files else suppress(OSError):  # an old gVisor cannot
            libc.adopt_orphans()
        init = namespaces.open_pid_namespace(is_needed=not policy.landlock) if policy.namespaces else None
        folder = Path(tempfile.mkdtemp(prefix="kerneljudge-", dir=policy.folder)).resolve()
    except OSError as error:
        Channel(payload_fd).send(Started(fault=f"{NOT_SET_UP}{error}"))
        return
    cgroup = Path(policy.cgroup, folder.name) if policy.cgroup else None
    try:
        (folder / "scratch").mkdir(mode=0o700)
        (folder / "root").mkdir()
        output_fd, their_output_fd = os.pipe()
        pid = os.fork()
        if pid == 0:
            os.dup2(their_output_fd, 1)
            os.dup2(their_output_fd, 2)
            for fd in (caller.fileno(), *brake_fds, output_fd, their_output_fd):
                os.close(fd)
            _run_payload(order, Channel(payload_fd), folder, cgroup, python, warden_pid)
        os.close(their_output_fd)
        os.close(payload_fd)
        outcome = _Watch(policy, pid, init, folder / "scratch", output_fd).run(caller.fileno(), brake_fds)
        if cgroup and not outcome.exceeded:
            outcome = outcome.model_copy(update={"exceeded": cgroups.exceeded(cgroup)})
    finally:
        _remove(folder)
        if cgroup:
            with suppress(OSError):  # the payload could not make it
                cgroup.rmdir()
    with suppress(ChannelClosed):
        caller.send(outcome)


def _run_payload(
    order: Order, channel: Channel, folder: Path, cgroup: Path | None, python: Sequence[str], warden_pid: int
) -> NoReturn:
    status = 1
    try:
        os.setsid()
        os.set_inheritable(channel.fileno(), False)
        try:
            payload = pkgutil.resolve_name(order.payload)
            if cgroup:
                cgroups.enter(cgroup, order.policy)
            layers = confine(order.policy, folder, python, warden_pid)
        except Exception as error:
            channel.send(Started(fault=f"{NOT_SET_UP}{error}"))
        else:
            channel.send(Started(layers=(*layers, "cgroup") if cgroup else layers))
            payload(channel)
            status = 0
    except ChannelClosed:
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


class _Watch:
    def __init__(self, policy: Policy, pid: int, init: int | None, scratch: Path, output_fd: int) -> None:
        self._policy, self._pid, self._init, self._scratch, self._output_fd = policy, pid, init, scratch, output_fd
        self._head, self._tail, self._written = b"", b"", 0
        self._applied: set[int] = set()  # the brakes that hold the payload stopped

    def run(self, caller_fd: int, brake_fds: Sequence[int]) -> Outcome:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])  # kept pending, for `_stop` to wait on
        try:
            killed, exceeded = self._until_the_end(caller_fd, brake_fds)
        finally:
            code = os.waitstatus_to_exitcode(self._kill_all())
        while wait_readable([self._output_fd], 0) and self._read_output():
            pass
        if code == -signal.SIGXFSZ:
            exceeded = Resource.SCRATCH
        return Outcome(
            exit_code=code if code >= 0 else None,
            signal=-code if code < 0 else None,
            killed=killed and code == -signal.SIGKILL,
            exceeded=exceeded,
            output=self._output(),
        )

    def _until_the_end(self, caller_fd: int, brake_fds: Sequence[int]) -> tuple[bool, Resource | None]:
        try:
            exit_fd, has_pidfd = libc.pidfd_open(self._pid), True
        except (
            OSError
        ):  # Linux before 5.3, or gVisor. The signal also comes for other reasons, and `_stop` may take it.
            exit_fd, has_pidfd = libc.signalfd(signal.SIGCHLD), False
        watched = [exit_fd, caller_fd, *brake_fds, self._output_fd]
        next_look = time.monotonic() + _WATCH_INTERVAL_S
        while True:
            ready = wait_readable(watched, next_look - time.monotonic())
            has_ended = exit_fd in ready if has_pidfd else self._has_ended()
            if has_ended or caller_fd in ready:
                return not has_ended, None
            for brake_fd in ready.intersection(brake_fds):
                if not self._serve_brake(brake_fd):
                    watched.remove(brake_fd)
            if self._output_fd in ready and not self._read_output():
                watched.remove(self._output_fd)
            if time.monotonic() >= next_look:
                if exceeded := usage.exceeded(self._policy, self._pid, self._scratch):
                    return True, exceeded
                next_look = time.monotonic() + _WATCH_INTERVAL_S

    def _has_ended(self) -> bool:
        signal.sigtimedwait([signal.SIGCHLD], 0)
        return bool(os.waitid(os.P_PID, self._pid, os.WEXITED | os.WNOHANG | os.WNOWAIT))

    def _serve_brake(self, brake_fd: int) -> bool:
        with suppress(ConnectionError, ProcessLookupError):
            if request := os.read(brake_fd, 1):
                if request == STOP:
                    self._applied.add(brake_fd)
                    self._stop()
                else:
                    self._applied.discard(brake_fd)
                    if not self._applied:
                        os.killpg(self._pid, signal.SIGCONT)
                return bool(os.write(brake_fd, request))
        return False

    def _stop(self) -> None:
        """A payload that delays its stop gains nothing, since the referee's clock runs until this returns."""
        os.killpg(self._pid, signal.SIGSTOP)
        deadline = time.monotonic() + _STOP_TIMEOUT_S
        states = os.WSTOPPED | os.WEXITED | os.WNOHANG | os.WNOWAIT
        while not os.waitid(os.P_PID, self._pid, states) and (left_s := deadline - time.monotonic()) > 0:
            signal.sigtimedwait([signal.SIGCHLD], left_s)

    def _kill_all(self) -> int:
        """Returns the payload's wait status, once no descendant is left."""
        os.kill(self._pid, signal.SIGKILL)  # first, as it may not have made its group yet
        with suppress(ProcessLookupError):
            os.killpg(self._pid, signal.SIGKILL)
        if self._init:
            os.kill(self._init, signal.SIGKILL)
        statuses = {}
        with suppress(ChildProcessError):
            while True:
                pid, status = os.wait()
                statuses[pid] = status
        return statuses[self._pid]

    def _read_output(self) -> bool:
        data = os.read(self._output_fd, 1 << 16)
        room = _KEPT_OUTPUT_BYTES - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-_KEPT_OUTPUT_BYTES:]
        self._written += len(data)
        return bool(data)

    def _output(self) -> str:
        dropped = self._written - len(self._head) - len(self._tail)
        gap = f"\n[{dropped:,} bytes left out]\n".encode() if dropped else b""
        return (self._head + gap + self._tail).decode(errors="replace").replace(f"{self._scratch}/", "")


def _remove(folder: Path) -> None:
    """Unlike `shutil.rmtree`, copes with unreadable folders and endless nesting, by moving each to the top."""
    numbers, pending = itertools.count(), [folder]
    while pending:
        current = pending.pop()
        for entry in list(os.scandir(current)):
            if entry.is_dir(follow_symlinks=False):
                os.chmod(entry.path, 0o700)
                pending.append(Path(entry.path).rename(folder / str(next(numbers))))
            else:
                os.unlink(entry.path)
        if current != folder:
            current.rmdir()
    folder.rmdir()
