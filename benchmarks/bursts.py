"""A captured burst, timed with CUDA events by a process that trusts itself. None of the judge is in it."""

import statistics
from collections.abc import Callable, Sequence

import torch

_BURSTS = 9
_HOLD_CYCLES = 4_000_000  # about 2 ms, in which the host queues the graph


def captured_call_us(model: Callable[..., object], draw: Callable[[], Sequence[object]], calls: int) -> float:
    """The median over several bursts, each on fresh inputs and a flushed cache."""
    samples = []
    flush = torch.empty(2 * torch.cuda.get_device_properties(0).L2_cache_size, dtype=torch.uint8, device="cuda")
    model(*draw())  # compiles
    for _ in range(_BURSTS):
        inputs = [draw() for _ in range(calls)]
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            outputs = [model(*arguments) for arguments in inputs]
        graph.replay()  # uploads it
        began, ended = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        torch.cuda._sleep(_HOLD_CYCLES)
        flush.fill_(1)
        began.record()
        graph.replay()
        ended.record()
        torch.cuda.synchronize()
        samples.append(began.elapsed_time(ended) * 1000 / calls)
        del inputs, outputs, graph
    return float(statistics.median(samples))
