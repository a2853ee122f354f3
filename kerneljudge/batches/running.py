"""Has a service judge a batch's items, and yields each result as it comes."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from functools import partial
from http import HTTPStatus
from itertools import chain

from kerneljudge.client import Client, ClientError
from kerneljudge.client.transport import patiently
from kerneljudge.contract.batch import MAX_CHUNK_BYTES, MAX_CHUNK_ITEMS, NO_RIGHT_TO_REFERENCES, Item, ItemResult
from kerneljudge.contract.parsing import MAX_VALUES
from kerneljudge.contract.service import Role

_POLL_S = 1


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
    _check_problems(client, problems_named(items, places))
    chunks = _chunks(items)
    unsent = next(chunks, [])
    awaited: set[str | None] = set()  # submissions' ids, since a name may still have the result of what it replaces
    cursor, resume_s, is_last_pass, was_disturbed = 0, 0.0, False, False
    while unsent or awaited:
        if unsent and time.monotonic() >= resume_s:
            try:
                ids = patiently(partial(client.add_items, batch, unsent, device, replace=True))
                awaited.update(ids.values())
                unsent = next(chunks, [])
                continue
            except ClientError as error:
                if error.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE and len(unsent) > 1:  # a proxy's limit
                    chunks = _chunks(chain(unsent, chain.from_iterable(chunks)), sum(map(_size, unsent)) // 2)
                    unsent = next(chunks)
                    continue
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


def problems_named(items: Sequence[Item], places: Mapping[str, str] | None) -> dict[str | None, str]:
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


def _size(item: Item) -> int:
    return len(item.model_dump_json().encode())


def _chunks(items: Iterable[Item], most_bytes: int = MAX_CHUNK_BYTES // 2) -> Iterator[list[Item]]:
    chunk: list[Item] = []
    size = 0
    for item in items:
        # A request may hold only so many JSON values, so each file and setting takes a share of it, however small.
        settings = item.manifest.model_dump_json(exclude_defaults=True) if item.manifest else ""
        values = len(item.other_files) + sum(map(settings.count, ",[{"))
        own = _size(item) + values * 2 * most_bytes // MAX_VALUES
        if chunk and (len(chunk) == MAX_CHUNK_ITEMS or size + own > most_bytes):
            yield chunk
            chunk, size = [], 0
        chunk.append(item)
        size += own
    if chunk:
        yield chunk
