"""Measures, from outside, what a sandbox's processes are using."""

import os
from contextlib import suppress
from pathlib import Path

from kerneljudge.sandbox.policy import Policy, Resource

_MAX_FILES = 20_000
_FIELDS = (b"Threads:", b"RssAnon:", b"RssShmem:", b"VmRSS:")

_STATISTICS = Path("/proc/vmstat")


def exceeded(policy: Policy, group: int, scratch: Path) -> Resource | None:
    members = _members(group)
    if len(members) > policy.processes:
        return Resource.PROCESSES
    statuses = [_status(pid) for pid in members]
    if sum(status.get("Threads", 0) for status in statuses) > policy.threads:
        return Resource.PROCESSES
    on_disk, in_memory = _nameless_bytes(members, scratch.stat().st_dev)
    # Mapped files are left out: PyTorch's libraries alone are gigabytes, and the kernel can drop their pages.
    own, shared = (sum(status.get(field, 0) for status in statuses) << 10 for field in ("RssAnon", "RssShmem"))
    if own + max(shared, in_memory) > policy.memory_mib << 20:
        return Resource.MEMORY
    return Resource.SCRATCH if _is_over(scratch, (policy.scratch_mib << 20) - on_disk) else None


def _nameless_bytes(members: list[int], scratch_device: int) -> tuple[int, int]:
    """Of open files that no folder lists: those deleted from the scratch folder's disk, and others such as memfds."""
    found = {}
    for pid in members:
        with suppress(OSError):
            for fd in os.listdir(f"/proc/{pid}/fd"):
                with suppress(OSError):
                    status = os.stat(link := f"/proc/{pid}/fd/{fd}")
                    # gVisor says that a memfd has a link.
                    if status.st_nlink == 0 or (status.st_blocks and os.readlink(link).startswith("/memfd:")):
                        found[status.st_dev, status.st_ino] = status.st_blocks * 512
    on_disk = sum(size for (device, _), size in found.items() if device == scratch_device)
    return on_disk, sum(found.values()) - on_disk


def _members(group: int) -> list[int]:
    """One system call a process, where reading /proc/<pid>/stat would disturb timing on a small host."""
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            if os.getpgid(int(name)) == group:
                found.append(int(name))
    return found


def _status(pid: int) -> dict[str, int]:
    try:
        rows = [line.split() for line in Path(f"/proc/{pid}/status").read_bytes().splitlines()]
    except OSError:
        return {}
    status = {row[0][:-1].decode(): int(row[1]) for row in rows if row[0] in _FIELDS}
    return {"RssAnon": status.get("VmRSS", 0), **status}  # gVisor gives only the total, with mapped files in it


def _is_over(scratch: Path, limit_bytes: int) -> bool:
    folders, files, used = [str(scratch)], 0, 0
    while folders:
        try:
            with os.scandir(folders.pop()) as entries:
                for entry in entries:
                    with suppress(FileNotFoundError):
                        used += entry.stat(follow_symlinks=False).st_blocks * 512
                    files += 1
                    if used > limit_bytes or files > _MAX_FILES:
                        return True
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            return True  # unreadable, or too deep to name: what cannot be measured could hold anything
    return used > limit_bytes


def memory_kills() -> int:
    """How many processes the kernel has killed for want of memory, in any cgroup, since it started."""
    with suppress(OSError):  # a kernel that does not tell is taken to have killed none
        return sum(int(line.split()[1]) for line in _STATISTICS.read_text().splitlines() if line[:9] == "oom_kill ")
    return 0
