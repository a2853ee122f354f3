"""What this process may use of its host. A container or a cluster's job often shows far more than its quota."""

import math
import os
from contextlib import suppress
from pathlib import Path

_MEMBERSHIP = Path("/proc/self/cgroup")
_MOUNTS = Path("/sys/fs/cgroup")
_BYTES_PER_JUDGEMENT = 2 << 30  # This allows for a compiler, or for a referee and a player.
_TASKS_PER_JUDGEMENT = 64


def cores() -> int:
    """Returns how many cores this process can keep busy: those that it may run on, or its CPU quota if that is less."""
    shares = [_numbers(group / "cpu.max") for group in own_cgroups("")]
    shares += [
        _numbers(each / "cpu.cfs_quota_us") + _numbers(each / "cpu.cfs_period_us") for each in own_cgroups("cpu")
    ]
    quotas = [math.ceil(share[0] / share[1]) for share in shares if len(share) == 2]
    return min([len(os.sched_getaffinity(0)), *quotas])


def memory_bytes() -> int:
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([installed, *_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes")])


def tasks() -> int | None:
    """Returns the limit on processes and threads together, or None if there is none."""
    return min([*_limits("", "pids.max"), *_limits("pids", "pids.max")], default=None)


def judgements() -> int:
    """Returns how many judgements can compile at once within the quotas."""
    by_tasks = [most // _TASKS_PER_JUDGEMENT] if (most := tasks()) else []
    return max(min([cores(), memory_bytes() // _BYTES_PER_JUDGEMENT, *by_tasks]), 1)


def threads_each() -> int | None:
    """Returns the size for a thread pool, or None if a library's default of one thread a core stays within
    the quotas.
    """
    # A judgement has two processes, with two pools each.
    by_tasks = [max(most // judgements() // 4, 1)] if (most := tasks()) else []
    threads = min([cores(), *by_tasks])
    return threads if threads < len(os.sched_getaffinity(0)) else None


def own_cgroups(controller: str) -> list[Path]:
    """Returns the folder of this process's cgroup, and then of each cgroup above it.

    `controller` names a controller of version 1, or is empty for version 2. In a container the first few folders may
    not exist, since its own cgroup is mounted as the top.
    """
    with suppress(FileNotFoundError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controller in controllers.split(","):
                own = Path(path.lstrip("/"))
                return [_MOUNTS / controller / each for each in (own, *own.parents)]
    return []


def _limits(controller: str, name: str) -> list[int]:
    return [number for group in own_cgroups(controller) for number in _numbers(group / name)]


def _numbers(file: Path) -> list[int]:
    """Returns the numbers in a cgroup's file, without `max` and -1, which both mean that there is no limit."""
    try:
        return [int(word) for word in file.read_text().split() if word.isdecimal()]
    except OSError:
        return []
