"""The Celery app. Its task only wakes the worker, so a message may be lost or repeated without harm."""

import threading
from collections.abc import Callable

from kerneljudge_app.broker import WAKE_TASK, make_celery
from kerneljudge_worker.loop import Worker


def consume_wakeups(worker: Worker, redis_url: str, on_failure: Callable[[], None]) -> None:
    """In a thread that ends with the process. In the main thread Celery takes the signals, and can be slow to act."""

    def consume() -> None:
        try:
            celery = make_celery(redis_url)
            celery.set_current()
            celery.task(name=WAKE_TASK, typing=False)(worker.wake)
            celery.WorkController(
                hostname=f"kerneljudge@{worker.name}",
                pool_cls="solo",
                concurrency=1,
                without_gossip=True,
                without_mingle=True,
                without_heartbeat=True,
            ).start()
        finally:
            on_failure()

    threading.Thread(target=consume, daemon=True).start()
