"""The Celery app. Its task only wakes the worker's slots, so a message may be lost or repeated without harm."""

from app.broker import WAKE_TASK, make_celery
from worker.loop import Worker


def consume_wakeups(worker: Worker, redis_url: str) -> None:
    """Runs until the process gets TERM or INT."""
    celery = make_celery(redis_url)
    celery.task(name=WAKE_TASK)(lambda: worker.wake())
    celery.Worker(
        hostname=f"kerneljudge@{worker.name}",
        pool_cls="solo",
        concurrency=1,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()
