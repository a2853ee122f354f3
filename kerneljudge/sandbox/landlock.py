"""The Landlock layer, which guards files and, on newer kernels, TCP and signals."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from py_landlock import AccessFs, Landlock, LandlockError, PathError, Scope, get_abi_version
from py_landlock.landlock_sys import RulesetAttr, create_ruleset

from kerneljudge.sandbox import paths

MOVING_ABI, TRUNCATING_ABI, SCOPING_ABI = 2, 3, 6  # of Linux 5.19, 6.2 and 6.12

_READ = AccessFs.READ_FILE | AccessFs.READ_DIR | AccessFs.EXECUTE
_DEVICE = AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.TRUNCATE | AccessFs.IOCTL_DEV
_SCRATCH = ~(AccessFs.MAKE_CHAR | AccessFs.MAKE_BLOCK | AccessFs.IOCTL_DEV)


@cache
def version() -> int:
    """The version that works here, or 0. RHEL 9.7 reports 6 and refuses the scopes that came with it."""
    try:
        reported = get_abi_version()
    except LandlockError:
        return 0
    if reported >= SCOPING_ABI:
        try:
            os.close(create_ruleset(RulesetAttr(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET)))
        except LandlockError:
            return SCOPING_ABI - 1
    return int(reported)


def restrict(
    readable: Iterable[str], private: Iterable[str], devices: Sequence[str], scratch: Path, threads: str
) -> None:
    """Also refuses TCP, and signals and abstract sockets that leave the sandbox, where the kernel can.

    Files may be written under `threads`, a folder of /proc, because CUDA does not start unless it can name its threads.
    """
    # A rule holds an inode, and procfs makes new inodes for a process unless a descriptor keeps the old ones alive.
    os.open(threads, os.O_PATH)
    rules = Landlock(strict=False)
    if version() < SCOPING_ABI:
        rules.allow_all_scope()
    for path, is_whole in paths.around(readable, private):
        access = _READ if is_whole else AccessFs.READ_DIR
        with suppress(PathError):  # it has gone since it was listed
            rules.add_path_rule(path, access=access if os.path.isdir(path) else access & ~AccessFs.READ_DIR)
    rules.add_path_rule(*devices, access=_DEVICE)
    rules.add_path_rule(threads, access=AccessFs.WRITE_FILE | AccessFs.TRUNCATE)
    rules.add_path_rule(scratch, access=_SCRATCH)
    rules.apply()
    with suppress(PermissionError):
        os.listdir("/")
        raise OSError("Landlock takes its rules here, and does not enforce them")
