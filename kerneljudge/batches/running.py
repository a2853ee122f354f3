"""Judges a batch's items, and yields each result as it comes."""

import os
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import partial
from http import HTTPStatus
from itertools import islice

import kerneljudge
from kerneljudge.client import Client, ClientError
from kerneljudge.client.transport import patiently
from kerneljudge.contract import DeviceKind, Problem, ProblemError, bare_problem
from kerneljudge.contract.batch import MAX_CHUNK_BYTES, MAX_CHUNK_ITEMS, NO_RIGHT_TO_REFERENCES, Item, ItemResult
from kerneljudge.contract.service import Role

_POLL_S = 1
DISTURBED_DELAYS_S = (1, 4)  # before each further try of a local item whose time was disturbed


def run_locally(
    items: Sequence[Item], device: str | None = None, *, places: Mapping[str, str] | None = None
) -> Generator[ItemResult, None, None]:
    """An item's `problem` is whatever `judge` takes. Raises `ProblemError` before any is judged.

    `places` says where each item was found, by its name, for that error's message.
    """
    from kerneljudge.supervisor import keep_private  # the client alone does not have the engine

    stored = {}
    for name, place in _first_uses(items, places).items():
        try:
            if name is not None:
                stored[name] = kerneljudge.load_problem(name)
        except ProblemError as error:
            raise ProblemError(f"{place}: {error}") from error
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

    threads = max(len(os.sched_getaffinity(0)) // 2, 2) if is_gpu else 1
    waiting, started = iter(items), set[Future[ItemResult]]()
    with ThreadPoolExecutor(threads) as pool:
        try:
            while started := started | {pool.submit(judge, item) for item in islice(waiting, threads - len(started))}:
                done, started = wait(started, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in done)
        finally:
            cancel.set()
            pool.shutdown(cancel_futures=True)


def run_on_service(
    client: Client,
    batch: str,
    items: Sequence[Item],
    device: str | None = None,
    on_wait: Callable[[str], None] | None = None,
    *,
    places: Mapping[str, str] | None = None,
) -> Generator[ItemResult, None, None]:
    """`batch` is from `Client.open_batch`. An item replaces one of its name there that differs or was cancelled.

    Nothing is queued unless the service would take every item's problem. Sending waits out the service's limits.
    An item that is cancelled meanwhile has no result.
    """
    _check_problems(client, _first_uses(items, places))
    chunks = _chunks(items)
    unsent = next(chunks, None)
    awaited: set[str | None] = set()  # submissions' ids, since a name may still have the result of what it replaces
    cursor, resume_s, is_last_pass, was_disturbed = 0, 0.0, False, False
    while unsent or awaited:
        if unsent and time.monotonic() >= resume_s:
            try:
                ids = patiently(partial(client.add_items, batch, unsent, device, replace=True))
                awaited.update(ids.values())
                unsent = next(chunks, None)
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
            if line.submission_id in awaited:
                awaited.remove(line.submission_id)
                yield line
        if lines:
            continue
        if is_last_pass:
            return
        status = patiently(partial(client.batch, batch))
        if status.disturbed and on_wait and not was_disturbed:
            on_wait("Something on the service's machine has disturbed some times. Those items will be judged again.")
            was_disturbed = True
        if unsent or status.unfinished:
            time.sleep(_POLL_S)
        else:
            cursor, is_last_pass = 0, True  # for a line that was committed behind the cursor


def _first_uses(items: Sequence[Item], places: Mapping[str, str] | None) -> dict[str | None, str]:
    """Returns where each problem is first named. None stands for any item's own reference."""
    found: dict[str | None, str] = {}
    for item in items:
        found.setdefault(item.problem, (places or {}).get(item.name, item.name))
    return found


def _check_problems(client: Client, first_uses: Mapping[str | None, str]) -> None:
    for slug, place in first_uses.items():
        try:
            if slug is not None:
                patiently(partial(client.problem, slug))
            elif (account := patiently(client.account)).role is Role.CONTESTANT and not account.may_send_references:
                raise ClientError(NO_RIGHT_TO_REFERENCES, HTTPStatus.FORBIDDEN)
        except ClientError as error:
            raise ClientError(f"Nothing was queued. {place}: {error}", error.status) from error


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
