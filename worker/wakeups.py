"""The Celery app. Its task only wakes the worker's slots, so a message may be lost or repeated without harm."""

from app.broker import WAKE_TASK, make_celery
from worker.loop import Worker


def consume_wakeups(worker: Worker, redis_url: str) -> int:
    """Runs until the process gets TERM or INT, and returns its exit status."""
    celery = make_celery(redis_url)
    celery.task(name=WAKE_TASK, typing=False)(worker.wake)
    consumer = celery.Worker(
        hostname=f"kerneljudge@{worker.name}",
        pool_cls="solo",
        concurrency=1,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    consumer.start()
    return int(consumer.exitcode or 0)
