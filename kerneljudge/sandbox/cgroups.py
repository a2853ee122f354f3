"""Hard limits for a sandbox, in a cgroup of its own, where the operator has delegated one of version 2."""

import os
from contextlib import suppress
from pathlib import Path

from kerneljudge.quotas import own_cgroups
from kerneljudge.sandbox.policy import Policy, Resource

_JUDGE = "judge"  # A cgroup that limits its children may hold no process itself, so the judge moves into this child.
_HEADROOM_MIB = 256  # over what the warden allows, for the kernel's own tables


def delegated() -> Path | None:
    """The one in KERNELJUDGE_CGROUP, or this process's own if systemd has marked it, as `Delegate=yes` does."""
    if named := os.environ.get("KERNELJUDGE_CGROUP"):
        return Path(named)
    for own in own_cgroups("")[:1]:
        parent = own.parent if own.name == _JUDGE else own
        with suppress(OSError):  # it has no such mark
            if os.getxattr(parent, "user.delegate") == b"1":
                return parent
    return None


def take_over(parent: Path) -> None:
    """Makes it fit to hold sandboxes. Raises `OSError`."""
    members = (parent / "cgroup.procs").read_text().split()
    if str(os.getpid()) in members:
        (parent / _JUDGE).mkdir(exist_ok=True)
        for pid in members:
            with suppress(ProcessLookupError):
                (parent / _JUDGE / "cgroup.procs").write_text(pid)
    (parent / "cgroup.subtree_control").write_text("+memory +pids")


def enter(group: Path, policy: Policy) -> None:
    """Makes `group`, and moves this process into it. The scratch folder counts as memory where it is in one."""
    group.mkdir()
    (group / "memory.max").write_text(str((policy.memory_mib + policy.scratch_mib + _HEADROOM_MIB) << 20))
    (group / "pids.max").write_text(str(policy.threads + 1))  # so that the warden can see it pass the limit
    with suppress(OSError):  # a kernel without swap has no such file
        (group / "memory.swap.max").write_text("0")
    (group / "cgroup.procs").write_text("0")


def exceeded(group: Path) -> Resource | None:
    """`oom` counts the times that the group's own limit was reached, and not those that the host ran out."""
    with suppress(OSError):  # the payload ended before it made the group
        events = dict(line.split() for line in (group / "memory.events").read_text().splitlines())
        if int(events["oom"]) and int(events["oom_kill"]):
            return Resource.MEMORY
    return None
