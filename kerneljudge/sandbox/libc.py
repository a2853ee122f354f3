"""The few C library calls that Python's `os` lacks: in 3.11, or when built for an old glibc, as conda's is."""

import ctypes
import fcntl
import os
import signal

_libc = ctypes.CDLL(None, use_errno=True)

CLONE_NEWNS = 0x00020000
CLONE_NEWIPC = 0x08000000
CLONE_NEWUSER = 0x10000000
CLONE_NEWPID = 0x20000000
CLONE_NEWNET = 0x40000000
MS_RDONLY, MS_REMOUNT, MS_BIND, MS_REC, MS_PRIVATE = 1, 1 << 5, 1 << 12, 1 << 14, 1 << 18
_MNT_DETACH = 2

PR_SET_PDEATHSIG, PR_SET_DUMPABLE, _PR_SET_CHILD_SUBREAPER = 1, 4, 36
_CAPABILITY_VERSION_3 = 0x20080522
_MADV_COLLAPSE = 25
_MFD_CLOEXEC, _MFD_ALLOW_SEALING = 1, 2
_F_ADD_SEALS, _F_SEAL_SEAL, _F_SEAL_SHRINK, _F_SEAL_GROW = 1033, 1, 2, 4
_SYS_PIDFD_OPEN = 434  # on x86-64 and Arm alike; glibc wraps it only from 2.36


def _call(name: str, *arguments: object) -> int:
    if (result := int(getattr(_libc, name)(*arguments))) < 0:
        code = ctypes.get_errno()
        raise OSError(code, f"{name}: {os.strerror(code)}")
    return result


def _prctl(option: int, value: int) -> None:
    _call("prctl", option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def unshare(flags: int) -> None:
    _call("unshare", flags)


def mount(source: str, target: str, kind: str = "", flags: int = 0) -> None:
    _call("mount", os.fsencode(source), os.fsencode(target), kind.encode() or None, ctypes.c_ulong(flags), None)


def pivot_root(root: str) -> None:
    """Leaves this mount namespace with nothing of its old root."""
    os.chdir(root)
    _call("pivot_root", b".", b".")
    _call("umount2", b".", _MNT_DETACH)
    os.chdir("/")


def memfd_create(name: str) -> int:
    return _call("memfd_create", name.encode(), _MFD_CLOEXEC | _MFD_ALLOW_SEALING)


def seal_size(memfd: int) -> None:
    fcntl.fcntl(memfd, _F_ADD_SEALS, _F_SEAL_SHRINK | _F_SEAL_GROW | _F_SEAL_SEAL)


def pidfd_open(pid: int) -> int:
    return _call("syscall", *map(ctypes.c_long, (_SYS_PIDFD_OPEN, pid, 0)))


def signalfd(number: int) -> int:
    """Readable while that signal is blocked and pending."""
    return _call("signalfd", -1, (ctypes.c_uint64 * 16)(1 << (number - 1)), os.O_CLOEXEC)


def use_huge_pages(start: int, end: int) -> None:
    """For memory that is already in use. It needs Linux 6.1."""
    _call("madvise", ctypes.c_void_p(start), ctypes.c_size_t(end - start), _MADV_COLLAPSE)


def adopt_orphans() -> None:
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def die_with_parent() -> None:
    _prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def own_proc_entries() -> None:
    """A change of user hands /proc/self to root, and CUDA cannot start until it is handed back."""
    _prctl(PR_SET_DUMPABLE, 1)


def hide_proc_entries() -> None:
    """From every process without a capability, those of the same user too."""
    _prctl(PR_SET_DUMPABLE, 0)


def drop_capabilities() -> None:
    _call("capset", (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)())
