"""The client for asyncio. Each request is one of `Client`'s, made on one of a few threads, and waiting takes none."""

import asyncio
import os
import secrets
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from typing import Any, Self, TypeVar

from kerneljudge.client.plain import Client
from kerneljudge.client.transport import POLL_S, ClientError, retry_delay_s
from kerneljudge.contract import Mode, Result, UnusableSubmission, decode_source
from kerneljudge.contract.batch import Item, unusable
from kerneljudge.contract.service import FINAL_STATES, SubmissionStatus

T = TypeVar("T")

_THREADS = 8
_LONGEST_POLL_S = 5
_CANCELLING_S = 5


class AsyncClient:
    """`AsyncClient(url, token)`, for use in an `async with` block. `timeout_s` is for each request."""

    def __init__(self, url: str, token: str | None = None, *, timeout_s: float = 60) -> None:
        self._client = Client(url, token, timeout_s=timeout_s)
        self._threads = ThreadPoolExecutor(_THREADS)
        self._judging: set[asyncio.Task[Result]] = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._judging:
            task.cancel()
        await asyncio.gather(*self._judging, return_exceptions=True)
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._client.__exit__()

    async def call(self, request: Callable[[Client], T]) -> T:
        """Any of the plain client's calls, as in `await client.call(lambda plain: plain.problems())`."""
        return await asyncio.get_running_loop().run_in_executor(self._threads, request, self._client)

    async def submit(self, problem: str, source: str | bytes | os.PathLike[str], **options: Any) -> SubmissionStatus:
        """As `Client.submit`."""
        return await self.call(lambda client: client.submit(problem, source, **options))

    async def wait(self, id: str, *, timeout_s: float | None = None) -> SubmissionStatus:
        """Until it is done or cancelled. Raises `TimeoutError`, and the submission then goes on."""
        async with asyncio.timeout(timeout_s):
            while (status := await self._patiently(lambda client: client.submission(id))).state not in FINAL_STATES:
                await asyncio.sleep(min(POLL_S * (1 + (status.position or 0)), _LONGEST_POLL_S))
            return status

    async def judge(
        self, source: str, *, device: str | None = None, timeout_s: float | None = None, **fields: Any
    ) -> Result:
        """Judges one item of a batch, whose other `fields` are such as `problem`, `reference` and `precision`.

        It waits out the service's limits. Raises `TimeoutError`. The item is cancelled then, and when the task is
        cancelled or the client is closed.
        """
        try:
            source = decode_source(source)
        except UnusableSubmission as error:
            return unusable(error, fields.get("problem") or "inline", fields.get("mode", Mode.RANKED))
        item = Item(name=secrets.token_hex(8), source=source, **fields)
        task = asyncio.create_task(self._judge(item, device, timeout_s))
        self._judging.add(task)
        task.add_done_callback(self._judging.discard)
        return await task

    async def _judge(self, item: Item, device: str | None, timeout_s: float | None) -> Result:
        sent: list[Future[str]] = []

        def send() -> Awaitable[str]:
            sent.append(self._threads.submit(self._client.queue_item, item, device, "async"))
            return asyncio.wrap_future(sent[-1])

        try:
            async with asyncio.timeout(timeout_s):
                status = await self.wait(await _retried(send))
        except (TimeoutError, asyncio.CancelledError):
            if sent and not sent[-1].cancelled():  # A request that was under way may still queue the item.
                with suppress(ClientError, TimeoutError):
                    async with asyncio.timeout(_CANCELLING_S):
                        id = await asyncio.wrap_future(sent[-1])
                        await self.call(lambda client: client.cancel(id))
            raise
        if status.result is None:
            raise ClientError("The submission was cancelled.", HTTPStatus.CONFLICT)
        return status.result

    async def _patiently(self, request: Callable[[Client], T]) -> T:
        return await _retried(partial(self.call, request))


async def _retried(request: Callable[[], Awaitable[T]]) -> T:
    began_s = time.monotonic()
    while True:
        try:
            return await request()
        except ClientError as error:
            if error.status == HTTPStatus.TOO_MANY_REQUESTS:
                await asyncio.sleep(error.retry_after_s or 1)
                began_s = time.monotonic()
            else:
                await asyncio.sleep(retry_delay_s(error, began_s))
