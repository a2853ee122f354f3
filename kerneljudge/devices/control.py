"""The control page: host memory that referee, player and GPU can all read and write."""

import ctypes
import math
import mmap
import os
from enum import IntEnum

import numpy as np

from kerneljudge.devices.layout import Layout, aligned
from kerneljudge.sandbox import libc

TABLE_OFFSET = 4096


class Flag(IntEnum):
    """Byte offsets, a cache line apart. A flag is raised by writing the round's number to it."""

    GATE = 0
    DONE = 128


def shared_memory(name: str, size: int) -> int:
    """Sealed, since a player that shrank it would crash the referee."""
    fd = libc.memfd_create(name)
    os.ftruncate(fd, size)
    libc.seal_size(fd)
    return fd


class Control:
    def __init__(self, layout: Layout, fd: int | None = None) -> None:
        cells = math.prod(layout.table_shape)
        self.size = aligned(TABLE_OFFSET + cells * 8, mmap.PAGESIZE)
        self.fd = shared_memory("control", self.size) if fd is None else fd
        self._memory = mmap.mmap(self.fd, self.size)
        self._flags = memoryview(self._memory).cast("I")
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(self._memory))
        self.table = np.frombuffer(self._memory, np.int64, cells, TABLE_OFFSET).reshape(layout.table_shape)

    def clear(self) -> None:
        self._memory[:] = bytes(self.size)

    def raise_flag(self, flag: Flag, number: int) -> None:
        self._flags[flag // 4] = number

    def spin_until(self, flag: Flag, number: int) -> None:
        flags, index = self._flags, flag // 4
        while flags[index] != number:
            pass
