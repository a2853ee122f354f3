"""The layers that a host may offer: PID, mount, network and IPC namespaces, and a user of the sandbox's own."""

import os
import signal
from collections.abc import Iterable
from pathlib import Path

from kerneljudge.sandbox import libc

_FIRST_UID = 1_900_000_000  # above the ranges that distributions and container runtimes hand out


def open_pid_namespace() -> int:
    """Puts the caller's later children in a new PID namespace. Returns its init, whose death kills them all."""
    uid, gid = os.geteuid(), os.getegid()
    libc.unshare(libc.CLONE_NEWPID | (libc.CLONE_NEWUSER if uid else 0))
    if uid:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{uid} {uid} 1")
        Path("/proc/self/gid_map").write_text(f"{gid} {gid} 1")
    if init := os.fork():
        return init
    libc.die_with_parent()
    os.closerange(0, os.sysconf("SC_OPEN_MAX"))
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # an init cannot be sent signals that it has no handler for
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        signal.pause()


def enter_new_root(root: Path, visible: Iterable[str]) -> None:
    """Leaves the host's network and IPC, for a file system that holds only `visible`, each at its usual path.

    That also lets another user reach a Python installed under a private home folder.
    """
    libc.unshare(libc.CLONE_NEWNS | libc.CLONE_NEWNET | libc.CLONE_NEWIPC)
    libc.mount("none", "/", flags=libc.MS_REC | libc.MS_PRIVATE)
    libc.mount("tmpfs", str(root), "tmpfs")
    for path in visible:
        target = root / path.lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        if os.path.isdir(path):
            target.mkdir(exist_ok=True)
        else:
            target.touch()
        libc.mount(path, str(target), flags=libc.MS_BIND | libc.MS_REC)
    (root / "proc").mkdir()
    libc.mount("proc", str(root / "proc"), "proc")
    os.chroot(root)


def take_own_user(scratch: Path, warden_pid: int) -> bool:
    """Becomes a user that owns nothing but `scratch`. Only root can, and not where user ids are mapped narrowly."""
    uid = _FIRST_UID + warden_pid
    try:
        os.chown(scratch, uid, uid)
    except OSError:
        return False
    os.setgroups([])
    os.setgid(uid)
    os.setuid(uid)
    libc.own_proc_entries()
    return True
