"""The Celery app. Its one task is `Worker.judge_next`, and it runs in Celery's pool of threads.

The pool is one of threads because the engine keeps its fork server and its prepared problems in this process.
"""

import logging
import threading
import time
from collections.abc import Callable

from kombu.asynchronous import set_event_loop
from kombu.transport.redis import Channel

from kerneljudge_app.broker import JUDGE_TASK, make_celery, queue_name
from kerneljudge_worker.loop import Worker

_RESTART_S = 2

log = logging.getLogger(__name__)


def consume_tasks(worker: Worker, redis_url: str, on_shutdown: Callable[[], None]) -> None:
    """Runs Celery in a thread that ends with the process. In the main thread it takes the signals, and acts slowly.

    A failure of Celery's never ends the worker, whose poll judges until Celery has been started again.
    `on_shutdown` is called after `celery control shutdown`.
    """
    # A message may be lost, so none is put back when a connection breaks. Celery 5.7 crashes if it tries that.
    Channel.do_restore = False

    def consume() -> None:
        while not _run_celery(worker, redis_url):
            log.warning("Celery has failed, and is started again.")
            time.sleep(_RESTART_S)
        on_shutdown()

    threading.Thread(target=consume, daemon=True).start()


def _run_celery(worker: Worker, redis_url: str) -> bool:
    """Returns True if it was asked to end, and False if it failed."""
    try:
        set_event_loop(None)  # An earlier run leaves a closed one.
        celery = make_celery(redis_url)
        celery.set_current()
        celery.set_default()  # The pool's threads look the task up in the default app.
        celery.task(name=JUDGE_TASK, typing=False)(worker.judge_next)
        controller = celery.WorkController(
            hostname=f"kerneljudge@{worker.name}",
            queues=[queue_name(device) for device in worker.devices],
            pool_cls="threads",
            concurrency=worker.slots,
            without_gossip=True,
            without_mingle=True,
        )
        controller.start()
    except Exception:
        log.exception("Celery did not start or stop cleanly.")
        return False
    return bool(controller.exitcode == 0)
