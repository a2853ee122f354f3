"""Runs Python on a host that lacks the system calls named in the first argument. The other arguments are Python's."""

import errno
import os
import sys

import pyseccomp as seccomp

LANDLOCK = "landlock_create_ruleset,landlock_add_rule,landlock_restrict_self"

if __name__ == "__main__":
    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    for name in sys.argv[1].split(","):
        rules.add_rule(seccomp.ERRNO(errno.ENOSYS), name)
    rules.load()
    os.execv(sys.executable, [sys.executable, *sys.argv[2:]])
