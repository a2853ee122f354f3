"""The layers that a host may offer: PID, mount, network and IPC namespaces, and a user of the sandbox's own."""

import errno
import os
import re
import signal
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from kerneljudge.sandbox import libc, paths

_FIRST_UID = 1_900_000_000  # above the ranges that distributions and container runtimes hand out
_KEPT_FLAGS = (
    os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC
)  # A user namespace may not clear them. `mount` numbers them alike.


def open_pid_namespace(*, is_needed: bool) -> int:
    """Puts the caller's later children in a new PID namespace. Returns its init, whose death kills them all.

    If it `is_needed`, a root who may not make one, as in most containers, goes through a user namespace as others do.
    """
    uid, gid = os.geteuid(), os.getegid()
    needs_user_namespace = uid != 0
    if not needs_user_namespace:
        try:
            libc.unshare(libc.CLONE_NEWPID)
        except PermissionError:
            if not is_needed:
                raise
            needs_user_namespace = True
    if needs_user_namespace:
        libc.unshare(libc.CLONE_NEWUSER | libc.CLONE_NEWPID)
        if (setgroups := Path("/proc/self/setgroups")).exists():  # gVisor has none
            setgroups.write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{uid} {uid} 1")
        Path("/proc/self/gid_map").write_text(f"{gid} {gid} 1")
    if init := os.fork():
        return init
    libc.die_with_parent()
    libc.hide_proc_entries()  # it is not confined, and the sandbox can see it
    os.closerange(0, os.sysconf("SC_OPEN_MAX"))
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # an init cannot be sent signals that it has no handler for
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        signal.pause()


def enter_new_root(root: Path, visible: Iterable[str]) -> None:
    """Leaves the host's network and IPC, for a file system that holds only `visible`, each at its usual path.

    That also lets another user reach a Python installed under a private home folder.
    """
    _make_root(root, visible)
    os.chroot(root)


def enter_read_only_root(root: Path, readable: set[str], private: Iterable[str], writable: Sequence[str]) -> None:
    """As `enter_new_root`, for a host without Landlock: the mounts alone keep files from being read or written."""
    parts = dict(paths.around(readable, private))
    _make_root(root, [*paths.outermost({path for path, is_whole in parts.items() if is_whole}), *writable])
    # `around` gives real paths alone, so the links that lead to them are made again.
    links = {os.path.abspath(path): os.path.realpath(path) for path in readable if os.path.exists(path)}
    for folder in (path for path, is_whole in parts.items() if not is_whole):
        (root / folder.lstrip("/")).mkdir(parents=True, exist_ok=True)
        with suppress(PermissionError), os.scandir(folder) as entries:
            links |= {entry.path: os.readlink(entry) for entry in entries if entry.is_symlink()}
    try:
        libc.pivot_root(str(root))
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
        os.chroot(root)  # The host runs from its initial RAM disk, as a cluster's diskless nodes do.
        os.chdir("/")
    for link, target in sorted(links.items()):
        if not os.path.lexists(link):
            os.makedirs(os.path.dirname(link), exist_ok=True)
            os.symlink(target, link)
    # CUDA writes its threads' names under /proc/self. The rest of /proc is the host's, and root may change much of it.
    with os.scandir("/proc") as entries:
        for entry in list(entries):
            if not (entry.name.isdigit() or entry.is_symlink()) and (entry.is_dir() or entry.stat().st_mode & 0o222):
                libc.mount(entry.path, entry.path, flags=libc.MS_BIND | libc.MS_REC)
    for mount in _mount_points() - {"/proc", *writable}:
        try:
            flags = os.statvfs(mount).f_flag & _KEPT_FLAGS
        except (FileNotFoundError, PermissionError):  # the sandbox cannot reach it either
            continue
        libc.mount("none", mount, flags=libc.MS_REMOUNT | libc.MS_BIND | libc.MS_RDONLY | flags)


def _mount_points() -> set[str]:
    fields = (line.split(b" ")[4] for line in Path("/proc/self/mountinfo").read_bytes().split(b"\n") if line)
    return {os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), field)) for field in fields}


def _make_root(root: Path, visible: Iterable[str]) -> None:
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
