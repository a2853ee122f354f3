"""Smaller sizes for a reference that was written for a large GPU."""

from kerneljudge.contract import DeviceKind, Limits, Problem
from kerneljudge.pipeline.one_shot import OneShotFailed, run_once
from kerneljudge.protocol import Shrink, Shrunk
from kerneljudge.runtime.device_host import SIZER, open_host
from kerneljudge.runtime.stopwatch import Stopwatch

_CPU_BYTES, _CPU_OPERATIONS = 48 << 20, 4e9
COPIES = 10  # of a call's tensors, that a judgement holds on the device: float64 ones, the arena's, and the snapshot


def shrink_for_cpu(problem: Problem) -> tuple[Problem, list[str]]:
    """With notes for the organizer."""
    order = Shrink(reference=problem.reference, max_bytes=_CPU_BYTES, max_operations=_CPU_OPERATIONS)
    return _shrink(problem, "cpu", order)


def shrink_for_gpu(problem: Problem, memory_gib: float) -> tuple[Problem, list[str]]:
    order = Shrink(reference=problem.reference, max_bytes=int(memory_gib * (1 << 30) / COPIES), max_operations=None)
    return _shrink(problem, "gpu", order)


def call_bytes(problem: Problem, device: DeviceKind) -> float:
    """Of the inputs, the weights and the largest tensor of its largest case. It is 0 if that cannot be worked out."""
    found = []
    for case in problem.manifest.cases:
        sizes = "".join(f"\n{name} = {value!r}" for name, value in case.extremes()[-1].sizes(device).items())
        order = Shrink(reference=problem.reference + sizes, max_bytes=1, max_operations=None, only_measures=True)
        found.append(_ask(order).excess or 0)
    return max(found) / (2 if problem.manifest.cast else 1)


def _ask(order: Shrink) -> Shrunk:
    host, stopwatch = open_host(DeviceKind.CPU), Stopwatch(Limits(), None, None)
    try:
        return run_once(host, SIZER, order, Shrunk, stopwatch, with_device=False)
    except OneShotFailed as error:
        return Shrunk(shortfall=str(error).rstrip("."))


def _shrink(problem: Problem, side: str, order: Shrink) -> tuple[Problem, list[str]]:
    found = _ask(order)
    cases = tuple(case.model_copy(update={side: found.sizes}) for case in problem.manifest.cases)
    shrunk = problem.model_copy(update={"manifest": problem.manifest.model_copy(update={"cases": cases})})
    return shrunk, [f"It was not fitted to the {side.upper()}: {found.shortfall}."] if found.shortfall else []
