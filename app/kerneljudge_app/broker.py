"""Celery over Redis. Its one message says only that there may be work: the queue itself is in SQL."""

import logging
import ssl
import threading
import time

from celery import Celery
from kombu.common import Broadcast
from kombu.exceptions import OperationalError
from redis import RedisError

WAKE_TASK = "kerneljudge.wake"
_QUEUE = "kerneljudge.wake"
_TIMEOUT_S, _GAP_S = 2, 0.1

log = logging.getLogger(__name__)


def make_celery(redis_url: str) -> Celery:
    celery = Celery("kerneljudge", broker=redis_url, set_as_current=False)
    celery.conf.update(
        # To every worker, since only SQL knows which has the right device and a free slot.
        task_queues=(Broadcast(_QUEUE),),
        task_routes={WAKE_TASK: {"queue": _QUEUE}},
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        worker_enable_remote_control=False,
    )
    if redis_url.startswith("rediss:"):  # kombu would take any certificate. The URL's own ssl_ options go first
        celery.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
    return celery


class Waker:
    """Sends from a thread of its own, so an upload never waits for Redis, and a rush of them costs few messages."""

    def __init__(self, redis_url: str) -> None:
        self._celery, self._is_due = make_celery(redis_url), threading.Event()
        self.wake = self._is_due.set
        threading.Thread(target=self._send_when_due, daemon=True).start()

    def _send_when_due(self) -> None:
        while self._is_due.wait():
            self._is_due.clear()
            time.sleep(_GAP_S if send_wakeup(self._celery) else _TIMEOUT_S)


def send_wakeup(celery: Celery) -> bool:
    """A failure loses nothing: workers also poll."""
    impatient = {"max_retries": 0, "socket_timeout": _TIMEOUT_S, "socket_connect_timeout": _TIMEOUT_S}
    try:
        with celery.connection_for_write(transport_options=impatient) as connection:
            # Unless the sender declares the exchange, kombu takes it for a direct one and nobody gets the message.
            celery.send_task(WAKE_TASK, connection=connection, declare=[celery.amqp.queues[_QUEUE].exchange])
    except (OperationalError, RedisError, OSError) as error:
        log.warning("Redis did not take a wake-up, so the job waits for a worker's next poll: %s", error)
        return False
    return True
