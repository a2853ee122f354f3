"""Run as root, this runs its arguments under this Python as `nobody`, even if both lie under a private home folder."""

import os
import pwd
import sys
from pathlib import Path

from kerneljudge.sandbox import libc


def expose(paths):
    """In a mount namespace of this process's own, closed folders give way to ones that hold only `paths`."""
    libc.unshare(libc.CLONE_NEWNS)
    libc.mount("none", "/", flags=libc.MS_REC | libc.MS_PRIVATE)
    closed = {path: [each for each in path.parents if not each.stat().st_mode & 0o001] for path in paths}
    opened = {path: os.open(path, os.O_PATH) for path in paths if closed[path]}
    for folder in {closed[path][-1] for path in opened}:
        libc.mount("tmpfs", str(folder), "tmpfs")
    for path in sorted(opened):
        path.mkdir(parents=True, exist_ok=True)
        libc.mount(f"/proc/self/fd/{opened[path]}", str(path), flags=libc.MS_BIND | libc.MS_REC)


if __name__ == "__main__":
    interpreter = Path(sys.executable).resolve().parents[1]
    expose({Path(sys.prefix).resolve(), Path(sys.base_prefix).resolve(), interpreter, Path.cwd()})
    user = pwd.getpwnam("nobody")
    os.setgroups([])
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)
    os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
