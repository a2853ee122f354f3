"""The streams of live pages. A page's own address gives its stream to a request that accepts only events.

Each event has the page's stage and the HTML of its live parts. The script fetches the page only for a new stage.
"""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass

from fastapi import Request, Response
from sqlalchemy.orm import Session

from kerneljudge.contract.contest import ContestInfo, Standings
from kerneljudge.contract.service import FINAL_STATES, ConfirmationState, SubmissionStatus
from kerneljudge_app.http import streams
from kerneljudge_app.http.dependencies import in_session
from kerneljudge_app.http.lookup import find_contest
from kerneljudge_app.http.public_address import with_root
from kerneljudge_app.http.web.rendering import PAGE_SIZE, fragment
from kerneljudge_app.http.web.translation import language_of
from kerneljudge_app.services import contests
from kerneljudge_app.store import audit
from kerneljudge_app.store import contests as stored_contests
from kerneljudge_app.store.models import User

_PING_S = 45  # Proxies commonly drop a connection that is silent for a minute.


def is_wanted(request: Request) -> bool:
    return request.headers.get("Accept") == "text/event-stream"


def submission_stage(status: SubmissionStatus) -> str:
    """It is empty once nothing more will happen."""
    if status.state not in FINAL_STATES:
        return "unfinished"
    state = status.confirmation.state if status.confirmation else None
    return state if state and state in (ConfirmationState.CONFIRMING, ConfirmationState.DISTURBED) else ""


def standings_stage(contest: ContestInfo, standings: Standings, offset: int) -> str:
    """Changes with whatever the page shows outside its table."""
    facts = (contest.revision, contest.stage, contest.is_sealed, standings.frozen_at, standings.device)
    return " ".join(map(str, (*facts, offset + PAGE_SIZE < standings.total)))


def submission_stream(request: Request, viewer: User | None, id: str, key: str) -> Response:
    async def events() -> AsyncGenerator[bytes]:
        async with aclosing(streams.statuses(request, viewer, id, key)) as statuses:
            async for status in statuses:
                stage = submission_stage(status)
                progress = fragment(language_of(request), "progress.html", status=status)
                yield _event(stage, progress=with_root(progress, request.scope))
                if not stage:
                    return

    return streams.respond(events(), _PING_S)


@dataclass(frozen=True)
class _Table:
    event: bytes
    last_action: int | None  # of an organizer, who may have taken a viewer's right to it away


def standings_stream(request: Request, viewer: User | None, slug: str, *, is_live: bool, offset: int) -> Response:
    """The table is rendered once for all who have that page of it open in one language."""
    state = request.app.state
    language = language_of(request)
    rendered: tuple[str, Standings, bytes] | None = None

    def read(db: Session) -> _Table:
        nonlocal rendered
        if (contest := stored_contests.find_contest(db, slug)) is None:
            return _Table(_event(""), audit.latest(db))
        standings = state.standings.get(db, contest, is_live=is_live, limit=PAGE_SIZE, offset=offset)
        info = contests.describe(db, None, contest)
        stage = standings_stage(info, standings, offset)
        if rendered is None or rendered[:2] != (stage, standings):
            table = fragment(language, "contests/table.html", contest=info, standings=standings)
            rendered = (stage, standings, _event(stage, standings=with_root(table, request.scope)))
        return _Table(rendered[2], audit.latest(db))

    def check(db: Session) -> None:
        contests.require_standings(db, streams.as_now(db, viewer), find_contest(db, slug), is_live=is_live)

    async def events() -> AsyncGenerator[bytes]:
        sent: _Table | None = None
        async with aclosing(state.watcher.follow((slug, is_live, offset, language), read)) as tables:
            async for table in tables:
                if sent is None or sent.last_action != table.last_action:
                    await in_session(request, check)
                if sent is None or sent.event != table.event:
                    yield table.event
                sent = table

    return streams.respond(events(), _PING_S)


def _event(stage: str, **parts: str) -> bytes:
    return streams.event(json.dumps({"stage": stage, "parts": parts}))
