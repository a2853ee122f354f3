"""Waits for a sandbox that makes a file, and takes the file from it safely."""

import fcntl
import os
import stat
from collections.abc import Callable
from typing import BinaryIO

from kerneljudge.build.request import BuildOrder, BuildReport, FallingBack, PrebuildOrder
from kerneljudge.runtime.stopwatch import TICK_S
from kerneljudge.sandbox import ProtocolError, Sandbox

_MAX_FILE_BYTES = 256 << 20


def await_report(
    builder: Sandbox,
    order: BuildOrder | PrebuildOrder,
    check: Callable[[], None],
    on_stock_build: Callable[[str], None] | None = None,
) -> BuildReport:
    """Sends the order and waits for the answer. `check` is called meanwhile, and raises to end the wait."""
    builder.channel.send(order)
    while not isinstance(message := builder.channel.poll(BuildReport, FallingBack, timeout_s=TICK_S), BuildReport):
        if isinstance(message, FallingBack) and on_stock_build:
            on_stock_build(message.why)
            on_stock_build = None  # A builder is not trusted to send this message only once.
        check()
    return message


def take_file(maker: Sandbox) -> BinaryIO:
    """Returns the file that an untrusted sandbox sent last. The sandbox is ended first, so the file cannot change."""
    maker.finish()
    fd = maker.channel.take_fd()
    status = os.fstat(fd)
    is_readable = fcntl.fcntl(fd, fcntl.F_GETFL) & (os.O_PATH | os.O_WRONLY | os.O_DIRECT) == 0
    if not (stat.S_ISREG(status.st_mode) and is_readable) or status.st_size > _MAX_FILE_BYTES:
        os.close(fd)
        raise ProtocolError("something other than a plain file")
    return open(fd, "rb")
