"""What this process may use of its host. A container or a cluster's job often shows far more than its quota."""

import math
import os
from contextlib import suppress
from pathlib import Path

_MEMBERSHIP = Path("/proc/self/cgroup")
_MOUNTS = Path("/sys/fs/cgroup")
_BYTES_PER_JUDGEMENT = 2 << 30  # an allowance for a compiler, or for a referee and a player
_TASKS_PER_JUDGEMENT = 64


def cores() -> int:
    """How many it can keep busy: those that it may run on, or its CPU quota if that is less."""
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
    """The most processes and threads together, if there is a limit."""
    return min([*_limits("", "pids.max"), *_limits("pids", "pids.max")], default=None)


def judgements() -> int:
    """How many can compile at once within the quotas."""
    by_tasks = [most // _TASKS_PER_JUDGEMENT] if (most := tasks()) else []
    return max(min([cores(), memory_bytes() // _BYTES_PER_JUDGEMENT, *by_tasks]), 1)


def threads_each() -> int | None:
    """For one process's pool, where a library's own choice of one for each visible core would pass a quota."""
    by_tasks = [max(most // judgements() // 4, 1)] if (most := tasks()) else []  # two processes, with two pools each
    threads = min([cores(), *by_tasks])
    return threads if threads < len(os.sched_getaffinity(0)) else None


def own_cgroups(controller: str) -> list[Path]:
    """This process's, and then each above it. `controller` is one of version 1, or empty for version 2.

    In a container the first few may not exist, since its own cgroup is mounted as the top.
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
    """Leaves out `max` and -1, which both mean that there is no limit."""
    try:
        return [int(word) for word in file.read_text().split() if word.isdecimal()]
    except OSError:
        return []
