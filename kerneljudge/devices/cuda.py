"""The round on an NVIDIA GPU, on the GPU's own timeline.

Contexts are time-sliced, so whatever the player runs before the gate or after `done` lengthens the round too. That is
why staging and the snapshot are kernels: a copy engine would run beside the player's work and hide it.
"""

import os
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache, partial

import torch

from kerneljudge.devices import cuda_driver, cuda_kernels, nvml
from kerneljudge.devices.conditions import BUSY_CORES, OTHER_GPU_WORK, Conditions, are_cores_busy
from kerneljudge.devices.control import TABLE_OFFSET, Flag
from kerneljudge.devices.interface import Mark, Opponent, PlayerSide, RefereeSide, Side, Table
from kerneljudge.devices.layout import OUTPUT_ALIGNMENT, Layout

_MOST_CACHED_MEMORY = 0.05
_CONTEXT_BYTES = 800 << 20  # with the usual libraries loaded
_HEAD_START_CYCLES = 10_000_000  # about 5 ms
_WATCH_US = 3000  # a context's time slice is about 2 ms
_LONGEST_WATCH_US = 500_000
_PAUSE_US = 50  # a switch to another context and back takes longer
_HARMLESS_SHARE = 0.005  # of a watch, for which it may be paused


def _words(nbytes: int) -> int:
    return -(-nbytes // OUTPUT_ALIGNMENT)


@cache
def _uuid() -> str:
    return str(torch.cuda.get_device_properties(0).uuid)


class _Side(Side):
    @staticmethod
    def shortages() -> int:
        return int(torch.cuda.memory_stats_as_nested_dict()["num_ooms"])


class CudaReferee(_Side, RefereeSide):
    can_queue = times_staging = True
    sampling_budget_s = 0.4
    patience_s = 1.0
    look_interval_s = 0.02
    max_burst_bytes = 2 << 30
    backlog_share = 1 / 64

    def __init__(self, layout: Layout) -> None:
        self._preparing_bytes = torch.cuda.max_memory_allocated()
        super().__init__(layout, "cuda")
        self._arena, self.arena_fd = cuda_driver.create_shared(layout.arena_bytes)
        self.arena = cuda_driver.bytes_at(self._arena, layout.arena_bytes)
        self._input_offsets = torch.arange(0, layout.spill_start, layout.inputs.nbytes).cuda()
        self._control = cuda_driver.map_host(self.control.address, self.control.size)
        # Holds the stream while a round is queued. The player has no mapping of it.
        self._start = torch.zeros(1, dtype=torch.int32).pin_memory()
        cells = self.control.table.size
        self._table = torch.zeros(cells + 1, dtype=torch.int64, device="cuda")[:cells].view(layout.table_shape)
        self._l2_bytes: int = torch.cuda.get_device_properties(0).L2_cache_size
        self._flush = torch.empty(2 * self._l2_bytes // 4, dtype=torch.int32, device="cuda")
        self._began, self._ended = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        # A kernel is loaded on its first launch, which would wait for ever behind a held stream.
        self._stage(1)
        self._take_snapshot(1)
        self.settle()

    @staticmethod
    def open_device(kernels: bytes) -> None:
        os.environ["CUDA_DEVICE_MAX_CONNECTIONS"] = "1"  # for one stream; the usual eight double a context's cost
        cuda_kernels.provide(kernels)
        cuda_driver.open_context()
        nvml.clocks(_uuid())  # its first call is slow

    @staticmethod
    def free_bytes(*, is_alone: bool) -> int:
        free_bytes, total_bytes = torch.cuda.mem_get_info()
        return free_bytes if is_alone else total_bytes - torch.cuda.memory_reserved() - 2 * _CONTEXT_BYTES

    @staticmethod
    def trim() -> None:
        if torch.cuda.memory_reserved() > _MOST_CACHED_MEMORY * torch.cuda.mem_get_info()[1]:
            torch.cuda.empty_cache()

    def need_bytes(self) -> int:
        """The most that preparing took, in float64, stands for both processes' intermediate results in a call."""
        return self.layout.arena_bytes + torch.cuda.memory_allocated() + self._preparing_bytes + 2 * _CONTEXT_BYTES

    def clear(self) -> None:
        self.settle()
        super().clear()
        self._start[0] = 0
        self.arena.zero_()
        self.settle()

    def settle(self) -> None:
        torch.cuda.synchronize()

    def play(self, number: int, calls: int, player: Opponent, *, is_timed: bool) -> tuple[float, Table]:
        if not is_timed:
            return self._play_untimed(number, calls, player)
        try:
            cuda_driver.queue_wait(self._start.data_ptr(), number)
            self._flush.fill_(1)  # brings this context onto the GPU before the clock starts
            self._began.record()
            self._stage(calls)
            cuda_driver.queue_write(self._control + Flag.GATE, number)
            cuda_driver.queue_wait(self._control + Flag.DONE, number)
            self._take_snapshot(calls)
            self._ended.record()
            self._start[0] = number
            player.await_finished()
            while not self._ended.query():
                player.check_alive()
        except BaseException:
            self._start[0] = number
            self.control.raise_flag(Flag.DONE, number)  # releases the stream
            raise
        return self._began.elapsed_time(self._ended) * 1000, self._table[:calls].cpu().numpy()

    def _play_untimed(self, number: int, calls: int, player: Opponent) -> tuple[float, Table]:
        """The host keeps the order, so that nothing waits on the GPU if either process is stopped meanwhile."""
        self._copy(self.fresh.data_ptr(), self._arena, calls * self.layout.inputs.nbytes)
        self.settle()
        began = time.perf_counter()
        self.control.raise_flag(Flag.GATE, number)
        player.await_finished()
        elapsed_us = (time.perf_counter() - began) * 1e6
        self._take_snapshot(calls)
        return elapsed_us, self._table[:calls].cpu().numpy()

    def conditions(self, *, needs_host: bool, span_us: float) -> Conditions:
        watch_us = int(min(max(span_us, _WATCH_US), _LONGEST_WATCH_US))
        if cuda_kernels.total_pause_us(watch_us, _PAUSE_US) > _HARMLESS_SHARE * watch_us:
            disturbance: str | None = OTHER_GPU_WORK
        elif needs_host and are_cores_busy(1):
            disturbance = BUSY_CORES
        else:
            disturbance = nvml.throttling(_uuid())
        return Conditions(disturbance, nvml.clocks(_uuid()))

    def copy_us(self, nbytes: int) -> float:
        self._flush.fill_(1)
        self._began.record()
        self._copy(self._arena + self.layout.spill_start, self.snapshot.data_ptr(), nbytes)
        self._ended.record()
        self.settle()
        return float(self._began.elapsed_time(self._ended) * 1000)

    def fastest_us(self, nbytes: int) -> float:
        return (nbytes - self._l2_bytes) / cuda_driver.peak_bytes_per_us()  # what is written last stays in the cache

    def _stage(self, calls: int) -> None:
        self._copy(self.fresh.data_ptr(), self._arena, calls * self.layout.inputs.nbytes)
        self._flush.fill_(1)

    def _take_snapshot(self, calls: int) -> None:
        table, outputs = self._table, self.layout.outputs
        self._copy(self._control + TABLE_OFFSET, table.data_ptr(), table[:calls].nbytes)
        self._flush.fill_(1)  # so that the snapshot costs the same whatever the player left in the cache
        for index, spec in enumerate(outputs.tensors):
            source = [
                self._arena,
                self.layout.arena_bytes // OUTPUT_ALIGNMENT,
                table[0, index].data_ptr(),
                table.stride(0),
            ]
            target = [self.snapshot.data_ptr() + outputs.offsets[index], outputs.nbytes // OUTPUT_ALIGNMENT]
            cuda_kernels.gather(calls, [*source, *target], _words(spec.nbytes))
        inputs = self.layout.inputs
        for buffer in self.layout.changed_buffers:
            offset = inputs.offsets[buffer]
            source = [self._arena + offset, _words(self.layout.spill_start - offset), self._input_offsets.data_ptr(), 1]
            target = [self.changed.data_ptr() + offset, _words(inputs.nbytes)]
            cuda_kernels.gather(calls, [*source, *target], _words(inputs.buffers[buffer]))

    def _copy(self, source: int, target: int, nbytes: int) -> None:
        cuda_kernels.gather(1, [source, _words(nbytes), 0, 0, target, 0], _words(nbytes))


class CudaPlayer(_Side, PlayerSide):
    awake_s = 0.5

    def __init__(self, layout: Layout, arena_fd: int, control_fd: int) -> None:
        super().__init__(layout, control_fd)
        self._address = cuda_driver.map_shared(arena_fd, layout.arena_bytes)
        self.arena = self.window(0, layout.arena_bytes)
        self._control = cuda_driver.map_host(self.control.address, self.control.size)
        self._allocators: list[object] = []
        self._speck = torch.zeros(1, device="cuda").add_(1)
        self._held_bytes = 0

    @staticmethod
    def open_device() -> None:
        os.environ["CUDA_DEVICE_MAX_COPY_CONNECTIONS"] = "1"  # kernels keep their eight, so that streams overlap
        cuda_driver.open_context()

    def window(self, offset: int, nbytes: int) -> torch.Tensor:
        return cuda_driver.bytes_at(self._address + offset, nbytes)

    def use_heap(self, library: str) -> Callable[[], AbstractContextManager[object]]:
        # A pool gives its memory back when it is dropped, and needs its allocator for as long as any block is left.
        allocator = torch.cuda.memory.CUDAPluggableAllocator(library, "heap_cuda_allocate", "heap_cuda_free")
        self._allocators.append(allocator)
        return partial(torch.cuda.use_mem_pool, torch.cuda.MemPool(allocator.allocator()))

    def play_queued(self, number: int, calls: Callable[[], None] | None, ready: Callable[[], None]) -> None:
        cuda_driver.queue_wait(self._control + Flag.GATE, number)
        (calls or self._nudge)()
        cuda_driver.queue_write(self._control + Flag.DONE, number)
        ready()
        torch.cuda.synchronize()

    def capturing_stream(self) -> AbstractContextManager[object]:
        return torch.cuda.stream(torch.cuda.ExternalStream(cuda_driver.PER_THREAD_STREAM))

    def play_captured(self, number: int, calls: Callable[[], None] | None, ready: Callable[[], None]) -> None:
        stream = cuda_driver.PER_THREAD_STREAM
        with cuda_driver.captured(calls or self._nudge) as launch:
            cuda_driver.queue_wait(self._control + Flag.GATE, number, stream)
            launch()
            cuda_driver.queue_write(self._control + Flag.DONE, number, stream)
            ready()
            torch.cuda.synchronize()

    def play_blocking(self, number: int, calls: Callable[[], None], ready: Callable[[], None]) -> None:
        # The switch to this context starts as the gate opens, while the host is still on its way to the first launch.
        cuda_driver.queue_wait(self._control + Flag.GATE, number)
        self._nudge()
        ready()
        self.control.spin_until(Flag.GATE, number)
        calls()
        torch.cuda.synchronize()
        self.control.raise_flag(Flag.DONE, number)
        self._nudge()  # PyTorch's check after this launch reports an earlier one that the submission did not check
        torch.cuda.synchronize()

    def play_untimed(self, number: int, calls: Callable[[], None], ready: Callable[[], None]) -> None:
        ready()
        self.control.spin_until(Flag.GATE, number)
        calls()
        self._nudge()
        torch.cuda.synchronize()

    def peak_bytes(self) -> int:
        peak = torch.cuda.max_memory_allocated() - self._held_bytes
        torch.cuda.reset_peak_memory_stats()
        self._held_bytes = torch.cuda.memory_allocated()
        return peak

    def get_ahead(self) -> None:
        torch.cuda._sleep(_HEAD_START_CYCLES)

    def mark(self) -> Mark | None:
        if torch.cuda.is_current_stream_capturing():
            return None
        event = torch.cuda.Event(enable_timing=True)
        event.record()
        return event

    def between(self, earlier: Mark, later: Mark) -> float:
        torch.cuda.synchronize()
        return float(earlier.elapsed_time(later))

    def _nudge(self) -> None:
        """The least work that makes the GPU switch to this context."""
        self._speck.add_(1)
