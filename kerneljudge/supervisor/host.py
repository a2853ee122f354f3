"""What a judgement needs to know of the host that it shares."""

import os
from contextlib import suppress
from pathlib import Path

_STATISTICS = Path("/proc/vmstat")


def memory_kills() -> int:
    """How many processes the kernel has killed for want of memory, in any cgroup, since it started."""
    with suppress(OSError):
        return sum(int(line.split()[1]) for line in _STATISTICS.read_text().splitlines() if line[:9] == "oom_kill ")
    return 0


def building_cores() -> tuple[int, ...]:
    """All but a quarter, which is left to whoever is being timed. Threads of one core stay on the same side."""
    cores = sorted(os.sched_getaffinity(0), key=lambda core: (_first_sibling(core), core))
    return tuple(cores[len(cores) // 4 :])


def _first_sibling(core: int) -> int:
    with suppress(OSError, ValueError):
        siblings = Path(f"/sys/devices/system/cpu/cpu{core}/topology/thread_siblings_list").read_text()
        return int(siblings.replace("-", ",").partition(",")[0])
    return core
