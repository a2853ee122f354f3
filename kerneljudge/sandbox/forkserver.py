"""The fork server: imports the modules named in its arguments, then forks a warden for each request on stdin.

It never reads a job. Only its children do, so that no judgement can find another's in the memory that it inherits.
"""

import gc
import importlib
import os
import signal
import socket
import sys
import traceback
from contextlib import suppress
from pathlib import Path

from kerneljudge.sandbox import landlock, libc, warden
from kerneljudge.sandbox.paths import python_installation

_MANY_FORKS = 30  # making them cheap can take a second, which a single judgement would not win back


def main() -> None:
    gc.disable()  # imports leave little garbage, and looking for it is a fifth of their time
    for name in sys.argv[1:]:
        importlib.import_module(name)
    landlock.version()  # its first call looks for the C library by running a program
    python = python_installation()
    gc.freeze()  # a child's collector would else touch, and so copy, every page of these objects
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    requests = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    forks = 0
    while fds := socket.recv_fds(requests, 1, 4)[1]:
        if os.fork() == 0:
            try:
                requests.close()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                warden.guard(fds[0], fds[1], fds[2:], python)
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(0)
        for fd in fds:
            os.close(fd)
        if (forks := forks + 1) == _MANY_FORKS:
            _make_forks_cheap()
    os._exit(0)  # unloading PyTorch takes a second and gains nothing


def _make_forks_cheap() -> None:
    """Copying and freeing page tables is most of a sandbox's cost, and huge pages need next to none."""
    for line in Path("/proc/self/maps").read_text().splitlines():
        addresses, access, _, _, _, *name = line.split()
        if access == "rw-p" and name in ([], ["[heap]"]):
            with suppress(OSError):
                libc.use_huge_pages(*(int(address, 16) for address in addresses.split("-")))


if __name__ == "__main__":
    main()
