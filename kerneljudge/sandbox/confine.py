"""What a payload does to itself before it reads its job. None of it can be undone."""

import os
import resource
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from py_landlock import AccessFs, Landlock, LandlockError, PathError, get_abi_version

from kerneljudge.sandbox import libc, moving, namespaces, paths, syscalls
from kerneljudge.sandbox.policy import Policy

_READ = AccessFs.READ_FILE | AccessFs.READ_DIR | AccessFs.EXECUTE
_DEVICE = AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.TRUNCATE | AccessFs.IOCTL_DEV
_SCRATCH = ~(AccessFs.MAKE_CHAR | AccessFs.MAKE_BLOCK | AccessFs.IOCTL_DEV)
_MAX_OPEN_FILES = 4096
_MOVING_ABI, _TRUNCATING_ABI, _SCOPING_ABI = 2, 3, 6  # of Linux 5.19, 6.2 and 6.12


def confine(policy: Policy, folder: Path, python: Sequence[str], warden_pid: int) -> tuple[str, ...]:
    """Confines this process to `folder`/scratch, and returns the names of the layers in force."""
    try:
        layers = [f"landlock-{(landlock := get_abi_version())}", "seccomp"]
    except LandlockError as error:
        raise OSError(
            f"Landlock is not available ({error}). It needs Linux 5.13 or later, with `landlock` in the `lsm=` list"
        ) from error
    scratch = folder / "scratch"
    readable = {*paths.SYSTEM, *python, *policy.readable}
    devices = [device for device in (*paths.DEVICES, *policy.devices) if os.path.exists(device)]
    os.umask(0o022)
    if policy.cores:
        os.sched_setaffinity(0, policy.cores)
    Path("/proc/self/oom_score_adj").write_text("1000")  # if the host runs out of memory, this goes first
    _limit(resource.RLIMIT_CORE, 0)
    _limit(resource.RLIMIT_NOFILE, _MAX_OPEN_FILES)
    _limit(resource.RLIMIT_FSIZE, policy.scratch_mib << 20)
    if policy.namespaces:
        namespaces.enter_new_root(folder / "root", [*paths.outermost(readable), *devices, str(scratch)])
        layers.append("namespaces")
        if namespaces.take_own_user(scratch, warden_pid):
            layers.append("own-user")
        _limit(resource.RLIMIT_NPROC, policy.threads)  # counted for the user in this namespace
    else:
        _limit(resource.RLIMIT_NPROC, _tasks_on_host() + policy.threads)  # binds any user but root
    libc.drop_capabilities()
    libc.die_with_parent()
    os.chdir(scratch)
    os.environ.pop("PYTHONPATH", None)
    os.environ.update(dict.fromkeys(("HOME", "TMPDIR", *policy.scratch_variables), str(scratch)))
    os.environ.update(policy.environment, USER="sandbox")
    tempfile.tempdir = None
    _restrict_files(readable, policy, devices, scratch)
    if landlock < _MOVING_ABI:
        moving.move_by_copying()
    syscalls.install_filter(
        is_pinned=bool(policy.cores),
        may_signal=policy.namespaces or landlock >= _SCOPING_ABI,
        may_truncate=landlock >= _TRUNCATING_ABI,
    )
    return tuple(layers)


def _limit(kind: int, value: int) -> None:
    hard = resource.getrlimit(kind)[1]
    value = value if hard == resource.RLIM_INFINITY else min(value, hard)
    resource.setrlimit(kind, (value, value))


def _tasks_on_host() -> int:
    return int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])


def _restrict_files(readable: set[str], policy: Policy, devices: Sequence[str], scratch: Path) -> None:
    """Also refuses TCP, and signals and abstract sockets that leave the sandbox, where the kernel can."""
    # A rule holds an inode, and procfs makes new inodes for a process unless a descriptor keeps the old ones alive.
    os.open("/proc/self/task", os.O_PATH)
    shared_proc = [f"/proc/{name}" for name in os.listdir("/proc") if not name.isdigit()]
    rules = Landlock(strict=False)
    private = [*paths.PRIVATE, *policy.private, str(scratch.parents[1])]  # the last holds other sandboxes' folders
    allowed = paths.around([*readable, *(["/proc"] if policy.namespaces else shared_proc)], private)
    for path, is_whole in allowed:
        access = _READ if is_whole else AccessFs.READ_DIR
        with suppress(PathError):  # it has gone since it was listed
            rules.add_path_rule(path, access=access if os.path.isdir(path) else access & ~AccessFs.READ_DIR)
    rules.add_path_rule(*devices, access=_DEVICE)
    rules.add_path_rule("/proc/self/task", access=AccessFs.WRITE_FILE | AccessFs.TRUNCATE)  # CUDA names its threads
    rules.add_path_rule(scratch, access=_SCRATCH)
    rules.apply()
