"""Judges a batch's items, and yields each result as it comes."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from http import HTTPStatus

import kerneljudge
from kerneljudge.client import Client, ClientError
from kerneljudge.client.transport import patiently
from kerneljudge.contract import DeviceKind, Problem, bare_problem
from kerneljudge.contract.batch import MAX_CHUNK_BYTES, MAX_CHUNK_ITEMS, Item, ItemResult

_POLL_S = 1
DISTURBED_DELAYS_S = (1, 4)  # before each further try of a local item whose time was disturbed


def run_locally(items: Sequence[Item], device: str | None = None) -> Generator[ItemResult, None, None]:
    """An item's `problem` is whatever `judge` takes. Raises `ProblemError` before any is judged."""
    from kerneljudge.supervisor import keep_private  # the client alone does not have the engine

    stored = {name: kerneljudge.load_problem(name) for name in {item.problem for item in items} if name is not None}
    is_gpu, cancel = kerneljudge.describe_device(device).device is DeviceKind.CUDA, threading.Event()
    keep_private(*filter(os.path.isdir, stored))

    def judge(item: Item) -> ItemResult:
        problem: Problem = bare_problem("inline", item.reference) if item.reference else stored[item.problem or ""]
        once = partial(
            kerneljudge.judge, problem, item.source, device=device, mode=item.mode, entry=item.entry, cancel=cancel
        )
        result = once()
        for delay_s in DISTURBED_DELAYS_S:
            if result.is_disturbed and not cancel.wait(delay_s):
                result = once()
        return ItemResult(name=item.name, result=result)

    with ThreadPoolExecutor(max(len(os.sched_getaffinity(0)) // 2, 2) if is_gpu else 1) as pool:
        try:
            for future in as_completed([pool.submit(judge, item) for item in items]):
                yield future.result()
        finally:
            cancel.set()
            pool.shutdown(cancel_futures=True)


def run_on_service(
    client: Client,
    batch: str,
    items: Sequence[Item],
    device: str | None = None,
    on_wait: Callable[[str], None] | None = None,
) -> Generator[ItemResult, None, None]:
    """`batch` is from `Client.open_batch`. Sending waits out the service's limits. A cancelled item has no result."""
    unsent, missing = deque(_chunks(items)), {item.name for item in items}
    cursor, resume_s, is_last_pass = 0, 0.0, False
    while missing:
        if unsent and time.monotonic() >= resume_s:
            try:
                patiently(partial(client.add_items, batch, unsent[0], device))
                unsent.popleft()
                continue
            except ClientError as error:
                if error.status != HTTPStatus.TOO_MANY_REQUESTS:
                    raise
                resume_s = time.monotonic() + (error.retry_after_s or _POLL_S)
                if on_wait:
                    on_wait(str(error))
        lines = patiently(partial(client.batch_results, batch, cursor))
        for line in lines:
            cursor = line.cursor
            if line.name in missing:
                missing.remove(line.name)
                yield line
        if lines:
            continue
        if is_last_pass:
            return
        if unsent or patiently(partial(client.batch, batch)).unfinished:
            time.sleep(_POLL_S)
        else:
            cursor, is_last_pass = 0, True  # for a line that was committed behind the cursor


def held_on_service(client: Client, batch: str) -> Iterator[ItemResult]:
    """Reads the results with held times again, since an organizer may have reviewed them after they first came."""
    cursor = 0
    while lines := patiently(partial(client.batch_results, batch, cursor)):
        cursor = lines[-1].cursor
        yield from (line for line in lines if line.result.held)


def _chunks(items: Sequence[Item]) -> Iterator[list[Item]]:
    chunk: list[Item] = []
    size = 0
    for item in items:
        own = len(item.model_dump_json().encode())
        if chunk and (len(chunk) == MAX_CHUNK_ITEMS or size + own > MAX_CHUNK_BYTES // 2):
            yield chunk
            chunk, size = [], 0
        chunk.append(item)
        size += own
    if chunk:
        yield chunk
