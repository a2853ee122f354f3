"""What a payload does to itself before it reads its job. None of it can be undone."""

import os
import resource
import tempfile
from collections.abc import Sequence
from pathlib import Path

from kerneljudge.sandbox import landlock, libc, moving, namespaces, paths, syscalls
from kerneljudge.sandbox.policy import Policy

_MAX_OPEN_FILES = 4096


def confine(policy: Policy, folder: Path, python: Sequence[str], warden_pid: int) -> tuple[str, ...]:
    """Confines this process to `folder`/scratch, and returns the names of the layers in force."""
    abi = landlock.version() if policy.landlock else 0
    if policy.landlock and not abi:
        raise OSError("Landlock is not available")
    layers = [f"landlock-{abi}" if abi else "read-only-root"] if policy.guards_files else []
    layers.append("seccomp")
    scratch = folder / "scratch"
    readable = {*paths.SYSTEM, *python, *policy.readable}
    private = [*paths.PRIVATE, *policy.private, str(folder.parent)]  # the last holds other sandboxes' folders
    devices = [device for device in (*paths.DEVICES, *policy.devices) if os.path.exists(device)]
    os.umask(0o022)
    if policy.cores:
        os.sched_setaffinity(0, policy.cores)
    Path("/proc/self/oom_score_adj").write_text("1000")  # if the host runs out of memory, this goes first
    _limit(resource.RLIMIT_CORE, 0)
    _limit(resource.RLIMIT_NOFILE, _MAX_OPEN_FILES)
    _limit(resource.RLIMIT_FSIZE, policy.scratch_mib << 20)
    # Landlock does not guard a socket, so where one may connect, a private folder must be absent.
    has_read_only_root = policy.namespaces and (policy.may_connect or not abi)
    if policy.namespaces:
        if has_read_only_root:
            namespaces.enter_read_only_root(folder / "root", readable, private, [*devices, str(scratch)])
        else:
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
    if abi:
        shared_proc = [f"/proc/{name}" for name in os.listdir("/proc") if not name.isdigit()]
        readable.update(["/proc"] if policy.namespaces else shared_proc)
        # NVIDIA's tools start CUDA in new processes. In a read-only root, only the processes' own files can be written.
        threads = "/proc" if has_read_only_root else "/proc/self/task"
        landlock.restrict(readable, private, devices, scratch, threads)
    if has_read_only_root:
        _refuse_ways_out()
    if 0 < abi < landlock.MOVING_ABI:
        moving.move_by_copying()
    syscalls.install_filter(
        is_pinned=bool(policy.cores),
        may_connect=policy.may_connect and policy.namespaces,
        may_signal=policy.namespaces or abi >= landlock.SCOPING_ABI,
        may_truncate=abi >= landlock.TRUNCATING_ABI or not abi,
    )
    return tuple(layers)


def _limit(kind: int, value: int) -> None:
    hard = resource.getrlimit(kind)[1]
    value = value if hard == resource.RLIM_INFINITY else min(value, hard)
    resource.setrlimit(kind, (value, value))


def _tasks_on_host() -> int:
    return int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])


def _refuse_ways_out() -> None:
    """Links in /proc lead past any mount. Linux itself guards these, and a kernel that only imitates it may not."""
    ways = {
        "write to Python's own program": ("/proc/self/exe", os.O_WRONLY),
        "reach the host's files through its init": ("/proc/1/root", os.O_RDONLY),
        "write to its init's memory": ("/proc/1/mem", os.O_WRONLY),
    }
    for what, (path, access) in ways.items():
        try:
            os.close(os.open(path, access))
        except OSError:
            continue
        raise OSError(f"this kernel would let a sandbox {what}")
