"""What can make a time untrue from outside: another program on the GPU, throttled clocks, and busy cores."""

import hashlib
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from kerneljudge.contract import Clocks
from kerneljudge.contract.phrases import Phrase

OTHER_GPU_WORK = Phrase("Another program was using the GPU.")
BUSY_CORES = Phrase("Other programs kept the host's cores busy.")

_SPIN_S = 0.008  # longer than the slice that Linux gives a thread which has just woken
_LEAST_SHARE = 0.8
_BLOCK = bytes(256 << 10)


@dataclass(frozen=True)
class Conditions:
    disturbance: str | None = None
    clocks: Clocks | None = None


def are_cores_busy(cores: int) -> bool:
    """Whether that many threads have to wait for a core. It also sees a container's quota, and other containers."""
    with ThreadPoolExecutor(cores) as pool:
        shares = [pool.submit(_share_of_a_core) for _ in range(cores)]
    return statistics.mean(share.result() for share in shares) < _LEAST_SHARE


def _share_of_a_core() -> float:
    began, began_running = time.perf_counter(), time.thread_time()
    while (elapsed_s := time.perf_counter() - began) < _SPIN_S:
        hashlib.md5(_BLOCK, usedforsecurity=False)  # unlike a loop of Python's, it lets the other threads run
    return (time.thread_time() - began_running) / elapsed_s
