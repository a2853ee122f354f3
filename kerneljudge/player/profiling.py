"""Times each kernel of one untimed call, with PyTorch's profiler. On the CPU the rows are PyTorch's operators."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch.autograd import profiler

from kerneljudge.contract import DeviceKind, Kernel
from kerneljudge.devices.interface import PlayerSide
from kerneljudge.languages.host import Host
from kerneljudge.protocol import MAX_PROFILE_ROWS, Profile

_REST = "(outside PyTorch's operators)"


@contextmanager
def profiling(host: Host, _: PlayerSide) -> Iterator[None]:
    is_gpu = host.task.device is DeviceKind.CUDA
    os.environ["KINETO_LOG_LEVEL"] = "6"  # silences the profiler, whose output would end up in the submission's log
    with profiler.profile(use_device="cuda" if is_gpu else None, use_kineto=True) as profile:
        with profiler.record_function(_REST):
            yield
        if is_gpu:
            torch.cuda.synchronize()
    kernels = [
        Kernel(
            name=row.key[:300],
            launches=row.count,
            time_us=max(row.device_time_total if is_gpu else row.self_cpu_time_total, 0),
        )
        for row in profile.key_averages()
        if not is_gpu or (row.device_type.name == "CUDA" and row.key != _REST)
    ]
    host.tell(Profile(kernels=tuple(sorted(kernels, key=lambda kernel: -kernel.time_us)[:MAX_PROFILE_ROWS])))
