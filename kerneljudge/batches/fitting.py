"""Shrinks or refuses the references that a device cannot hold, before any of their batch is judged."""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from kerneljudge.authoring.shrinking import COPIES, call_bytes, shrink_for_cpu, shrink_for_gpu
from kerneljudge.batches.sources import BatchError, Work
from kerneljudge.contract import Case, DeviceKind, Problem
from kerneljudge.contract.batch import Item
from kerneljudge.contract.service import Device

T = TypeVar("T")

_FEWEST_COPIES = 3  # of a call's tensors: the referee's, the arena's, and the reference's own
_GIB = 1 << 30
_MOST_NAMED = 20


def require_fit(items: Sequence[Item], places: Mapping[str, str], device: Device, note: Callable[[str], None]) -> None:
    """Raises `BatchError` if the device cannot hold some item's own reference, and notes those that it may not."""
    assert device.memory_bytes
    kind, memory_bytes = device.kind, device.memory_bytes
    sizes = _for_each_reference(items, lambda problem: call_bytes(problem, kind))

    def beyond(copies: int) -> list[str]:
        large = ((name, nbytes) for name, nbytes in sizes.values() if copies * nbytes > memory_bytes)
        return [f"{places.get(name, name)}: {nbytes / _GIB:,.1f} GiB a call" for name, nbytes in large]

    if refused := beyond(_FEWEST_COPIES):
        reason = (
            f"Nothing was judged. The device has {memory_bytes / _GIB:.0f} GiB and must hold a call's tensors several "
            f"times over, so {len(refused)} reference(s) do not fit. Shrink them with --fit, or leave them out:"
        )
        raise BatchError("\n  ".join([reason, *refused[:_MOST_NAMED]]))
    if doubtful := beyond(COPIES):
        reason = f"{len(doubtful)} reference(s) may not fit the device, and would get judge_error. --fit shrinks them:"
        note("\n  ".join([reason, *doubtful[:_MOST_NAMED]]))


def resizer(work: Work, device: Device, note: Callable[[str], None]) -> Callable[[Item], Item]:
    """Returns a function that gives an item sizes which fit the device."""
    assert device.memory_bytes
    kind, memory_bytes = device.kind, device.memory_bytes

    def fitted(problem: Problem) -> tuple[Case, ...] | None:
        cases = problem.manifest.cases
        if kind is DeviceKind.CUDA:
            if COPIES * call_bytes(problem, kind) <= memory_bytes:
                return None
            shrunk = shrink_for_gpu(problem, memory_bytes / _GIB)[0]
        else:
            shrunk = problem if any(case.cpu for case in cases) else shrink_for_cpu(problem)[0]
        return None if shrunk.manifest.cases == cases else shrunk.manifest.cases

    found = _for_each_reference(work.items, fitted)
    for name, cases in found.values():
        if cases:
            sizes = ", ".join(f"{size} = {value}" for size, value in cases[0].sizes(kind).items())
            note(f"The reference of {work.places[name]} was shrunk to {sizes}.")

    def resize(item: Item) -> Item:
        if (problem := item.own_problem) and (cases := found[problem.version][1]):
            return item.model_copy(update={"manifest": problem.manifest.model_copy(update={"cases": cases})})
        return item

    return resize


def _for_each_reference(items: Sequence[Item], work: Callable[[Problem], T]) -> dict[str, tuple[str, T]]:
    """By the problem's version: the name of its first item, and what `work` makes of it."""
    firsts: dict[str, int] = {}
    for position, item in enumerate(items):
        if problem := item.own_problem:
            firsts.setdefault(problem.version, position)

    def of_item(position: int) -> tuple[str, T]:
        item = items[position]
        assert item.own_problem
        return item.name, work(item.own_problem)

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return dict(zip(firsts, pool.map(of_item, firsts.values()), strict=True))
