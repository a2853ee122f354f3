"""The engine's log. Each line names its judgement, and each fallback from one way of working to another is counted."""

import logging
import secrets
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

logger = logging.getLogger("kerneljudge")

_judgement: ContextVar[str | None] = ContextVar("judgement", default=None)
_counts: Counter[str] = Counter()
_counting = threading.Lock()


@contextmanager
def new_judgement() -> Iterator[None]:
    token = _judgement.set(secrets.token_hex(4))
    try:
        yield
    finally:
        _judgement.reset(token)


def log(words: str, **fields: object) -> None:
    judgement = _judgement.get()
    logger.info(
        "%s%s", f"Judgement {judgement}: " if judgement else "", words, extra={"judgement": judgement, **fields}
    )


def note(kind: str, words: str) -> None:
    """Logs and counts a fallback. `kind` names the counter, and `words` say what happened and what is done instead."""
    with _counting:
        _counts[kind] += 1
        count = _counts[kind]
    log(words, fallback=kind, count=count)


def counts() -> dict[str, int]:
    """Returns how often each kind of fallback has happened since this process started."""
    with _counting:
        return dict(_counts)
