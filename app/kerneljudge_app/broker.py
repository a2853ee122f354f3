"""Celery over Redis, with a queue for each kind and model of device.

A task names no job: it judges whichever is next in SQL when it starts. So a message may be lost or repeated.
"""

import logging
import ssl
import threading
import time
from collections.abc import Mapping

from celery import Celery
from kombu.exceptions import OperationalError
from redis import RedisError
from sqlalchemy.exc import SQLAlchemyError

from kerneljudge_app.store import queue
from kerneljudge_app.store.database import Sessions
from kerneljudge_app.store.usage import Budgets

JUDGE_TASK = "kerneljudge.judge"
MAX_MESSAGES = 200  # in one device's queue. More are sent as workers take them
_TIMEOUT_S, _GAP_S = 2, 0.1
IMPATIENT = {"max_retries": 0, "socket_timeout": _TIMEOUT_S, "socket_connect_timeout": _TIMEOUT_S}

log = logging.getLogger(__name__)


def make_celery(redis_url: str) -> Celery:
    celery = Celery("kerneljudge", broker=redis_url, set_as_current=False)
    celery.conf.update(
        # Together these two keep a busy worker from holding messages that an idle one could take.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_cancel_long_running_tasks_on_connection_loss=False,  # A judgement rests on its lease, not on Redis.
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
    )
    if redis_url.startswith("rediss:"):  # kombu would take any certificate. The URL's own ssl_ options go first
        celery.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
    return celery


def queue_name(device: str) -> str:
    return f"kerneljudge.{device}"


class Dispatcher:
    """Keeps a message in Redis for each job that could start.

    It sends from a thread of its own, so an upload never waits for Redis, and a rush of uploads costs few queries.
    """

    def __init__(self, redis_url: str, sessions: Sessions, budgets: Budgets) -> None:
        self.reaches_redis = True  # as of the last try
        self._celery = make_celery(redis_url)
        self._sessions = sessions
        self._budgets = budgets
        self._is_due = threading.Event()
        threading.Thread(target=self._send_when_due, daemon=True).start()

    def wake(self) -> None:
        self._is_due.set()

    def _send_when_due(self) -> None:
        while self._is_due.wait():
            self._is_due.clear()
            try:
                with self._sessions() as db:
                    startable = queue.count_startable(db, self._budgets)
            except SQLAlchemyError as error:
                log.warning("The database failed, so no task was sent: %s", error)
                continue
            if startable:
                self.reaches_redis = send_tasks(self._celery, startable)
                time.sleep(_GAP_S if self.reaches_redis else _TIMEOUT_S)


def send_tasks(celery: Celery, wanted: Mapping[str, int]) -> bool:
    """Fills each device's queue up to the wanted length. A failure loses nothing, since workers also poll."""
    try:
        with celery.connection_for_write(transport_options=IMPATIENT) as connection:
            for device, count in wanted.items():
                name = queue_name(device)
                length = connection.default_channel.queue_declare(name).message_count
                for _ in range(min(count, MAX_MESSAGES) - length):
                    celery.send_task(JUDGE_TASK, queue=name, connection=connection)
    except (OperationalError, RedisError, OSError) as error:
        log.warning("Redis did not take a task, so jobs wait for the workers' polls: %s", error)
        return False
    return True
