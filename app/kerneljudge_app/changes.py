"""Workers tell API processes, through Redis, that a job has moved on.

The message says nothing more, and may be lost: whoever hears it reads SQL, and reads it now and then anyway.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from kombu.exceptions import OperationalError
from redis import RedisError

from kerneljudge_app import broker

_CHANNEL = "kerneljudge.changes"
_FAILURES = (OperationalError, RedisError, OSError)
_RETRY_S, _STOP_POLL_S = 2, 1

log = logging.getLogger(__name__)


class Publisher:
    """Sends from a thread of its own, so that no judgement waits for Redis."""

    def __init__(self, redis_url: str) -> None:
        self._redis_url = redis_url
        self._is_due = threading.Event()
        threading.Thread(target=self._send_when_due, daemon=True).start()

    def tell(self) -> None:
        self._is_due.set()

    def _send_when_due(self) -> None:
        while self._is_due.wait():
            try:
                with _connected(self._redis_url) as redis:
                    while self._is_due.wait():
                        self._is_due.clear()
                        redis.publish(_CHANNEL, b"")
            except _FAILURES as error:
                self._is_due.clear()
                log.warning("Redis did not take the news of a job, so live pages learn of it from SQL: %s", error)
                time.sleep(_RETRY_S)


class Listener:
    """Calls `on_change` from a thread of its own, for each message and whenever Redis comes or goes."""

    def __init__(self, redis_url: str, on_change: Callable[[], object]) -> None:
        self.is_connected = False
        self._redis_url = redis_url
        self._on_change = on_change
        self._stopping = threading.Event()
        threading.Thread(target=self._listen, daemon=True).start()

    def close(self) -> None:
        self._stopping.set()

    def _listen(self) -> None:
        has_warned = False
        while not self._stopping.is_set():
            try:
                with _connected(self._redis_url) as redis, closing(redis.pubsub()) as messages:
                    messages.subscribe(_CHANNEL)
                    while not self._stopping.is_set():
                        if messages.get_message(timeout=_STOP_POLL_S):  # The first confirms the subscription.
                            has_warned = False
                            self._report(is_connected=True)
            except _FAILURES as error:
                if not has_warned:
                    log.warning("Redis cannot be heard, so live pages are fed from SQL alone: %s", error)
                has_warned = True
                self._report(is_connected=False)
                self._stopping.wait(_RETRY_S)

    def _report(self, *, is_connected: bool) -> None:
        self.is_connected = is_connected
        with suppress(RuntimeError):  # The event loop has closed, and this thread is about to stop.
            self._on_change()


@contextmanager
def _connected(redis_url: str) -> Iterator[Any]:
    """Yields a client of Celery's making, so that the URL means here what it means there."""
    with broker.make_celery(redis_url).connection_for_write(transport_options=broker.IMPATIENT) as connection:
        yield connection.default_channel.client
