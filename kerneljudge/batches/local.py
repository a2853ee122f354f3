"""Judges a batch's items on this host, on all of its GPUs."""

import math
import os
import queue
import threading
from collections import defaultdict, deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import zip_longest

import kerneljudge
from kerneljudge import quotas
from kerneljudge.batches.running import problems_named
from kerneljudge.contract import DeviceKind, Phase, Problem, ProblemError, Result, load_problem
from kerneljudge.contract.batch import Item, ItemResult

DISTURBED_DELAYS_S = (1, 4)  # before each further try of an item whose time was disturbed
_PROBLEMS_AT_ONCE = 8
_THREADS, _FEWEST_THREADS = 96, 24


def run_locally(
    items: Sequence[Item],
    device: str | None = None,
    *,
    places: Mapping[str, str] | None = None,
    jobs: int | None = None,
) -> Generator[ItemResult, None, None]:
    """Yields each result as it comes. An item's `problem` is whatever `judge` takes.

    `device` is as for `judge`, but `cuda` and None mean every GPU. Raises `ProblemError` before any item is judged,
    and `places` says where each item was found, by its name, for that message. `jobs` is how many may compile at once,
    which is by default as many as this host's quotas allow.
    """
    # The client alone does not have the engine.
    from kerneljudge.devices.backends import all_devices
    from kerneljudge.pipeline import keep_private

    stored = {name: _load(name, place) for name, place in problems_named(items, places).items() if name is not None}
    devices = all_devices(device)[: max(len(items), 1)]
    jobs = jobs or quotas.judgements()
    threads = min(_threads_for(kerneljudge.describe_device(devices[0]).device, len(devices), jobs), len(items))
    keep_private(*filter(os.path.isdir, stored))
    shares = deque(_shares(items, len(devices)))
    results: queue.SimpleQueue[ItemResult | Future[None]] = queue.SimpleQueue()
    cancel = threading.Event()
    taking = threading.Lock()
    compilers = threading.Semaphore(jobs)

    def items_for_one_device() -> Iterator[Item]:
        while shares and not cancel.is_set():
            yield from map(items.__getitem__, shares.popleft())

    def work(own_device: str | None, own_items: Iterator[Item]) -> None:
        while not cancel.is_set():
            with taking:
                item = next(own_items, None)
            if item is None:
                return
            problem = item.own_problem or stored[item.problem or ""]
            results.put(_judge(item, problem, own_device, compilers, cancel))

    with ThreadPoolExecutor(threads * len(devices)) as pool:
        try:
            streams = [(each, items_for_one_device()) for each in devices]
            for _ in range(threads):
                for stream in streams:
                    pool.submit(work, *stream).add_done_callback(results.put)
            for _ in range(len(items) + threads * len(devices)):
                if isinstance(found := results.get(), ItemResult):
                    yield found
                else:
                    found.result()  # a thread has ended, and this raises what it raised
        finally:
            cancel.set()


def _load(name: str, place: str) -> Problem:
    try:
        return load_problem(name)
    except ProblemError as error:
        raise ProblemError(f"{place}: {error}") from error


def _threads_for(kind: DeviceKind, devices: int, jobs: int) -> int:
    """Most of them only wait, with an item that is compiled. That lets a GPU finish one problem before the next."""
    return max(_THREADS // devices, _FEWEST_THREADS) if kind is DeviceKind.CUDA else jobs


def _shares(items: Sequence[Item], devices: int) -> Iterator[list[int]]:
    """Lists of positions that each go to one device.

    A few problems take turns in each, so that their referees work side by side.
    """
    by_problem: defaultdict[str | None, list[int]] = defaultdict(list)
    for position, item in enumerate(items):
        by_problem[own.version if (own := item.own_problem) else item.problem].append(position)
    most = max(math.ceil(len(items) / devices), 1)
    runs = [same[start : start + most] for same in by_problem.values() for start in range(0, len(same), most)]
    width = max(min(len(runs) // devices, _PROBLEMS_AT_ONCE), 1)
    for first in range(0, len(runs), width):
        yield [at for turn in zip_longest(*runs[first : first + width]) for at in turn if at is not None]


def _judge(
    item: Item, problem: Problem, device: str | None, compilers: threading.Semaphore, cancel: threading.Event
) -> ItemResult:
    def once() -> Result:
        with ExitStack() as compiling:
            compiling.enter_context(compilers)

            def on_phase(phase: Phase) -> None:
                if phase in (Phase.WAITING, Phase.PREPARING, Phase.CHECKING):
                    compiling.close()

            if cancel.is_set():
                raise CancelledError
            return kerneljudge.judge(
                problem, item.code, device=device, mode=item.mode, on_phase=on_phase, cancel=cancel
            )

    result = once()
    for delay_s in DISTURBED_DELAYS_S:
        if result.is_disturbed and not cancel.wait(delay_s):
            result = once()
    return ItemResult(name=item.name, result=result)
