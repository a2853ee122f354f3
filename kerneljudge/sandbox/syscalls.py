"""The seccomp filter: closes the doors that Landlock leaves open."""

import errno
import fcntl
import os
import signal
import socket

from kerneljudge.sandbox import libc

try:
    import pyseccomp as seccomp
except (RuntimeError, OSError) as error:
    raise OSError(f"libseccomp cannot be loaded ({error}). Install it: on Debian it is libseccomp2") from None

_REFUSED = {
    "other processes": "ptrace process_vm_readv process_vm_writev process_madvise pidfd_getfd kcmp",
    "state that outlives it": "shmget shmat semget semop msgget msgsnd msgrcv mq_open add_key keyctl request_key",
    "ways round this filter": "io_uring_setup io_uring_enter io_uring_register",
    "work or wake-ups while stopped": "io_setup userfaultfd timer_create",
    "namespaces and mounts": "unshare setns mount umount2 pivot_root chroot open_tree move_mount fsopen mount_setattr",
    "the kernel's own surface": "bpf perf_event_open open_by_handle_at syslog fanotify_init",
}
# These report success and do nothing, because build tools make them and would stop at an error.
_IGNORED = {
    "leaving the process group, by which the warden finds and kills": "setsid setpgid",
    "file metadata, which Landlock does not guard": (
        "chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat utime utimes futimesat utimensat "
        "setxattr lsetxattr fsetxattr setxattrat removexattr lremovexattr fremovexattr removexattrat"
    ),
}
# A host's kernel is often newer than its libseccomp. Calls added since Linux 5.1 have one number everywhere.
_NEWER_THAN_LIBSECCOMP = {
    "pidfd_send_signal": 424,
    "io_uring_setup": 425,
    "io_uring_enter": 426,
    "io_uring_register": 427,
    "open_tree": 428,
    "move_mount": 429,
    "fsopen": 430,
    "clone3": 435,
    "openat2": 437,
    "pidfd_getfd": 438,
    "process_madvise": 440,
    "mount_setattr": 442,
    "fchmodat2": 452,
    "setxattrat": 463,
    "removexattrat": 466,
}
_ON_OTHERS = ("prlimit64", "sched_setaffinity", "sched_setscheduler", "sched_setparam", "sched_setattr")
_NAMESPACES = (libc.CLONE_NEWUSER, libc.CLONE_NEWNS, libc.CLONE_NEWPID, libc.CLONE_NEWNET)
# F_SETOWN, F_SETOWN_EX, FIOSETOWN and SIOCSPGRP: each has the kernel send SIGIO to a process of the caller's choice.
_SIGNAL_OWNERS = (("fcntl", fcntl.F_SETOWN), ("fcntl", 15), ("ioctl", 0x8901), ("ioctl", 0x8902))
_SOCKET_TYPE_MASK, _EXIT_SIGNAL_MASK = 0xF, 0xFF
_INT_MASK = 0xFFFFFFFF  # the kernel ignores the upper half of an `int` argument, so a comparison must too


def install_filter(*, is_pinned: bool, may_signal: bool, may_truncate: bool, may_connect: bool = False) -> None:
    """`may_signal` if another layer keeps signals inside the sandbox, and `may_truncate` if one guards that."""
    rules = seccomp.SyscallFilter(seccomp.ALLOW)

    def answer(code: int, name: str, *conditions: object) -> None:
        is_known = seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) != -1
        rules.add_rule(seccomp.ERRNO(code), name if is_known else _NEWER_THAN_LIBSECCOMP[name], *conditions)

    for code, groups in ((errno.EPERM, _REFUSED), (0, _IGNORED)):
        for name in " ".join(groups.values()).split():
            answer(code, name)
    for name in _ON_OTHERS:
        answer(errno.EPERM, name, seccomp.Arg(0, seccomp.NE, 0))
    if not may_connect:
        answer(errno.EPERM, "connect")
    if is_pinned:
        answer(errno.EPERM, "sched_setaffinity")
    if not may_signal:
        for name in ("kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo"):
            answer(errno.EPERM, name, seccomp.Arg(0, seccomp.NE, os.getpid()))
        answer(errno.EPERM, "pidfd_send_signal")
        for name, command in _SIGNAL_OWNERS:
            answer(errno.EPERM, name, _is(1, command))
    if not may_truncate:
        # Each way to empty a file without opening it for writing.
        answer(errno.EPERM, "truncate")
        answer(errno.ENOSYS, "openat2")  # its flags lie where a filter cannot read them
        for name, flags in (("open", 1), ("openat", 2)):
            for access in (os.O_RDONLY, os.O_ACCMODE):
                emptying = seccomp.Arg(flags, seccomp.MASKED_EQ, os.O_TRUNC | os.O_ACCMODE, os.O_TRUNC | access)
                answer(errno.EPERM, name, emptying)
    # The warden must be able to list its open files, and nothing may wake it while it is stopped.
    answer(errno.EPERM, "prctl", _is(0, libc.PR_SET_DUMPABLE), seccomp.Arg(1, seccomp.EQ, 0))
    answer(errno.EPERM, "prctl", _is(0, libc.PR_SET_PDEATHSIG), _is(1, signal.SIGCONT))
    answer(errno.EPERM, "clone", seccomp.Arg(0, seccomp.MASKED_EQ, _EXIT_SIGNAL_MASK, signal.SIGCONT))
    answer(errno.EPERM, "setpriority", seccomp.Arg(1, seccomp.NE, 0))
    answer(errno.EPERM, "setpriority", seccomp.Arg(0, seccomp.NE, 0))
    answer(errno.EPERM, "fcntl", _is(1, fcntl.F_SETSIG))
    for name in ("socket", "socketpair"):
        # CUDA cannot start without a Unix socket. Datagram ones can reach a named socket without `connect`.
        answer(errno.EPERM, name, seccomp.Arg(0, seccomp.NE, socket.AF_UNIX))
        for kind in (socket.SOCK_DGRAM, socket.SOCK_RAW):
            answer(errno.EPERM, name, seccomp.Arg(1, seccomp.MASKED_EQ, _SOCKET_TYPE_MASK, kind))
    for flag in _NAMESPACES:
        answer(errno.EPERM, "clone", seccomp.Arg(0, seccomp.MASKED_EQ, flag, flag))
    answer(errno.ENOSYS, "clone3")  # its flags lie where a filter cannot read them; the C library falls back to clone
    rules.load()


def _is(argument: int, value: int) -> object:
    return seccomp.Arg(argument, seccomp.MASKED_EQ, _INT_MASK, value)
