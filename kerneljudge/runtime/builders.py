"""Waits for a sandbox that makes a file, and takes the file from it safely."""

import fcntl
import os
import stat
from collections.abc import Callable
from typing import BinaryIO

from kerneljudge.build.request import BuildOrder, BuildReport, PrebuildOrder
from kerneljudge.runtime.stopwatch import TICK_S
from kerneljudge.sandbox import ProtocolError, Sandbox

_MAX_FILE_BYTES = 256 << 20


def await_report(builder: Sandbox, order: BuildOrder | PrebuildOrder, check: Callable[[], None]) -> BuildReport:
    """Sends the order and waits for the answer. `check` is called meanwhile, and raises to end the wait."""
    builder.channel.send(order)
    while (report := builder.channel.poll(BuildReport, timeout_s=TICK_S)) is None:
        check()
    return report


def take_file(maker: Sandbox) -> BinaryIO:
    """The file that came with an untrusted sandbox's last message. Ends it first, so that the file cannot change."""
    maker.finish()
    fd = maker.channel.take_fd()
    status = os.fstat(fd)
    is_readable = fcntl.fcntl(fd, fcntl.F_GETFL) & (os.O_PATH | os.O_WRONLY | os.O_DIRECT) == 0
    if not (stat.S_ISREG(status.st_mode) and is_readable) or status.st_size > _MAX_FILE_BYTES:
        os.close(fd)
        raise ProtocolError("something other than a plain file")
    return open(fd, "rb")
