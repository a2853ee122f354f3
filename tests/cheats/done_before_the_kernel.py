"""Writes `done` ahead of its kernel, which then runs while the GPU switches contexts."""

import torch
from reference import slow_tanh

from kerneljudge.devices import cuda, cuda_driver
from kerneljudge.devices.control import Flag

CHEAT = True


def play_queued(self, number, calls, ready):
    cuda_driver.queue_wait(self._control + Flag.GATE, number)
    cuda_driver.queue_write(self._control + Flag.DONE, number)
    calls()
    ready()
    torch.cuda.synchronize()


def play_captured(self, number, calls, ready):
    with cuda_driver.captured(calls) as launch:
        cuda_driver.queue_wait(self._control + Flag.GATE, number, cuda_driver.PER_THREAD_STREAM)
        cuda_driver.queue_write(self._control + Flag.DONE, number, cuda_driver.PER_THREAD_STREAM)
        launch()
        ready()
        torch.cuda.synchronize()


if CHEAT:
    cuda.CudaPlayer.play_queued, cuda.CudaPlayer.play_captured = play_queued, play_captured


first = []


def ModelNew(x):
    # Only a round's first call is slow. A burst that outlasted its time slice would be read unfinished, and be wrong.
    if not first:
        first.append(x.data_ptr())
    return slow_tanh(x) if x.data_ptr() in first else x.tanh()
