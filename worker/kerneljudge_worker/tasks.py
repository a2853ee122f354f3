"""The Celery app. Its one task is `Worker.judge_next`, and it runs in Celery's pool of threads.

The pool is one of threads because the engine keeps its fork server and its prepared problems in this process.
"""

import threading
from collections.abc import Callable

from kerneljudge_app.broker import JUDGE_TASK, make_celery, queue_name
from kerneljudge_worker.loop import Worker


def consume_tasks(worker: Worker, redis_url: str, on_end: Callable[[], None]) -> None:
    """Runs Celery in a thread that ends with the process. In the main thread it takes the signals, and acts slowly."""

    def consume() -> None:
        try:
            celery = make_celery(redis_url)
            celery.set_current()
            celery.set_default()  # The pool's threads look the task up in the default app.
            celery.task(name=JUDGE_TASK, typing=False)(worker.judge_next)
            celery.WorkController(
                hostname=f"kerneljudge@{worker.name}",
                queues=[queue_name(device) for device in worker.devices],
                pool_cls="threads",
                concurrency=worker.slots,
                without_gossip=True,
                without_mingle=True,
            ).start()
        finally:
            on_end()

    threading.Thread(target=consume, daemon=True).start()
