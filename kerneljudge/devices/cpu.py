"""The round on the CPU. The player's processes are stopped while the referee stages and snapshots."""

import ctypes
import mmap
import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

import torch

from kerneljudge import quotas
from kerneljudge.devices.conditions import BUSY_CORES, Conditions, are_cores_busy
from kerneljudge.devices.control import Flag, shared_memory
from kerneljudge.devices.interface import Mark, Opponent, PlayerSide, RefereeSide, Side, Table
from kerneljudge.devices.layout import Layout

_FLUSH_BYTES = 64 << 20  # more than the last-level cache that a core can reach on most processors
_CORE_BYTES_PER_US = 64 * 5000  # a cache line in each cycle, at 5 GHz


class _Side(Side):
    @staticmethod
    def shortages() -> int:
        return 0


class CpuReferee(_Side, RefereeSide):
    can_queue = times_staging = False
    sampling_budget_s = 0.3  # always spent: a host is never quiet enough for the precision that is asked
    patience_s = 0.3
    look_interval_s = 0.08
    max_burst_bytes = 64 << 20

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout, "cpu")
        self._make_arena()
        self._flush = torch.empty(_FLUSH_BYTES // 4, dtype=torch.int32)

    @staticmethod
    def open_device(kernels: bytes) -> None:
        pass

    @staticmethod
    def free_bytes(*, is_alone: bool) -> int:
        return min(quotas.memory_bytes() // 2, 4 << 30)

    @staticmethod
    def trim() -> None:
        pass

    def need_bytes(self) -> int:
        return 0

    def clear(self) -> None:
        super().clear()
        os.close(self.arena_fd)
        self._make_arena()  # zeroing the old one would touch pages that were never used

    def _make_arena(self) -> None:
        self.arena_fd = shared_memory("arena", self.layout.arena_bytes)
        self.arena = torch.frombuffer(mmap.mmap(self.arena_fd, self.layout.arena_bytes), dtype=torch.uint8)

    def settle(self) -> None:
        pass

    def play(self, number: int, calls: int, player: Opponent, *, is_timed: bool) -> tuple[float, Table]:
        staged = calls * self.layout.inputs.nbytes
        player.stop()
        self.arena[:staged].copy_(self.fresh[:staged])
        if is_timed:
            self._flush.add_(1)  # a fill this large would bypass the cache
        self.control.raise_flag(Flag.GATE, number)
        start_ns = time.perf_counter_ns()
        player.resume()
        player.await_finished()
        player.stop()
        elapsed_us = (time.perf_counter_ns() - start_ns) / 1000
        table = self.control.table[:calls].copy()
        outputs = self.layout.outputs
        for call in range(calls):
            for index, spec in enumerate(outputs.tensors):
                source = min(max(int(table[call, index, 0]), 0), self.layout.arena_bytes - spec.nbytes)
                target = outputs.offset(call, index)
                self.snapshot[target : target + spec.nbytes].copy_(self.arena[source : source + spec.nbytes])
            for buffer in self.layout.changed_buffers:
                start = self.layout.inputs.offset(call, buffer)
                end = start + self.layout.inputs.buffers[buffer]
                self.changed[start:end].copy_(self.arena[start:end])
        return elapsed_us, table

    def conditions(self, *, needs_host: bool, span_us: float) -> Conditions:
        return Conditions(BUSY_CORES if are_cores_busy(torch.get_num_threads()) else None)

    def copy_us(self, nbytes: int) -> float:
        start_ns = time.perf_counter_ns()
        self.snapshot[:nbytes].copy_(self.arena[self.layout.spill_start :][:nbytes])
        return (time.perf_counter_ns() - start_ns) / 1000

    def fastest_us(self, nbytes: int) -> float:
        return nbytes / (_CORE_BYTES_PER_US * quotas.cores())


class CpuPlayer(_Side, PlayerSide):
    def __init__(self, layout: Layout, arena_fd: int, control_fd: int) -> None:
        super().__init__(layout, control_fd)
        self._memory = mmap.mmap(arena_fd, layout.arena_bytes)
        self.arena = self.window(0, layout.arena_bytes)
        self._heap: ctypes.CDLL | None = None

    @staticmethod
    def open_device() -> None:
        pass

    def window(self, offset: int, nbytes: int) -> torch.Tensor:
        return torch.frombuffer(self._memory, dtype=torch.uint8, count=nbytes, offset=offset)

    def use_heap(self, library: str) -> Callable[[], AbstractContextManager[object]]:
        heap = self._heap = ctypes.CDLL(library)
        heap.heap_cpu_peak.restype = ctypes.c_longlong
        heap.heap_serve_cpu(0)  # it counts from here on

        @contextmanager
        def allocating() -> Iterator[None]:
            heap.heap_serve_cpu(1)
            try:
                yield
            finally:
                heap.heap_serve_cpu(0)

        return allocating

    def play_queued(self, number: int, calls: Callable[[], None] | None, ready: Callable[[], None]) -> None:
        self.play_blocking(number, calls or (lambda: None), ready)

    def play_blocking(self, number: int, calls: Callable[[], None], ready: Callable[[], None]) -> None:
        ready()
        self.control.spin_until(Flag.GATE, number)
        calls()

    def peak_bytes(self) -> int | None:
        return int(self._heap.heap_cpu_peak()) if self._heap else None

    def get_ahead(self) -> None:
        pass

    def mark(self) -> Mark:
        return time.perf_counter()

    def between(self, earlier: Mark, later: Mark) -> float:
        return float(later - earlier)
