"""Server-sent events, for the API and the site."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import suppress

import anyio
from fastapi import Request, Response
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session
from sse_starlette import EventSourceResponse, ServerSentEvent

from kerneljudge.contract.service import State, SubmissionStatus
from kerneljudge_app.http.dependencies import in_session
from kerneljudge_app.http.watcher import Watch
from kerneljudge_app.services import submissions, visibility
from kerneljudge_app.store import progress
from kerneljudge_app.store.models import User
from kerneljudge_app.store.refusals import Refusal

_CONFIRMING_S = 30  # A time that waits to be confirmed can be settled by another upload, which its mark does not show.


def event(line: str) -> bytes:
    return ServerSentEvent(line, sep="\n").encode()


def respond(events: AsyncGenerator[bytes], ping_s: float) -> Response:
    """The stream ends if it is refused or the database fails. A client connects again, and is then told why."""

    async def until_refused() -> AsyncIterator[bytes]:
        try:
            with suppress(Refusal, SQLAlchemyError):
                async for each in events:
                    yield each
        finally:
            await events.aclose()

    return EventSourceResponse(until_refused(), sep="\n", ping=ping_s)


def as_now(db: Session, viewer: User | None) -> User | None:
    """A stream outlives its request, and meanwhile its viewer may be suspended or get another role."""
    user = db.get(User, viewer.id) if viewer else None
    return None if user is None or user.is_suspended else user


async def statuses(request: Request, viewer: User | None, id: str, key: str) -> AsyncGenerator[SubmissionStatus]:
    """Yields the submission's status, and again whenever it changes. A new position or phase costs no query."""

    def read(db: Session) -> tuple[int, progress.Mark, SubmissionStatus]:
        visible = visibility.find_submission(db, as_now(db, viewer), id, key)  # A freeze can be moved to before it.
        row_id = visible.submission.id
        mark = progress.marks(db, [row_id])[row_id]
        db.expire_all()  # The status must be no older than the mark, or a change between them would be missed.
        return row_id, mark, submissions.status_of(db, visible)

    row_id, mark, status = await in_session(request, read)
    watch = Watch(row_id, mark, status.position, status.position)
    sent = None
    with request.app.state.watcher.watching(watch):
        while True:
            watch.shown_position = status.position
            if status != sent:
                yield (sent := status)
            with anyio.move_on_after(_CONFIRMING_S if status.state is State.DONE else None):
                await watch.has_news.wait()
            watch.has_news.clear()
            if status.state is not State.DONE and _has_only_run_on(mark, watch.mark):
                mark = watch.mark
                position = watch.position if mark.state is State.QUEUED else None
                status = status.model_copy(update={"state": mark.state, "phase": mark.phase, "position": position})
            else:
                _, mark, status = await in_session(request, read)
                watch.mark = mark
                watch.position = status.position


def _has_only_run_on(old: progress.Mark, new: progress.Mark) -> bool:
    return new == old or new == old._replace(state=State.RUNNING, phase=new.phase)
