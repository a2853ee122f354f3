"""Refuses an upload before its body is read: for who sends it, and for the limits on how much they may send."""

import time
from collections.abc import Callable, Coroutine
from datetime import timedelta
from typing import Any

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from fastapi.security import HTTPAuthorizationCredentials
from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from kerneljudge.contract.service import State
from kerneljudge_app.http.dependencies import (
    bearer,
    identify,
    no_token,
    open_session,
    require_caller,
    require_organizer,
)
from kerneljudge_app.store import submissions, usage
from kerneljudge_app.store.models import Job, Submission, User, now
from kerneljudge_app.store.refusals import TooMany

Rule = Callable[[Request, Session, User], None]
_MINUTE = timedelta(minutes=1)
_FULL_QUEUE_RETRY_S = 30
_SMALL_BYTES = 32 << 10  # the server has taken in this much of a body before it calls the application

_NTH_LATEST_UPLOAD = (
    select(Submission.created_at)
    .where(Submission.user_id == bindparam("user"), Submission.batch_id.is_(None))
    .where(Submission.created_at > bindparam("since"))
    .order_by(Submission.created_at.desc())
    .offset(bindparam("uploads"))
)
_NTH_WAITING = (
    select(Job.turn).where(Job.user_id == bindparam("user"), Job.state == State.QUEUED).offset(bindparam("jobs"))
)
_LIMITS_REACHED = select(*(each.limit(1).scalar_subquery() for each in (_NTH_LATEST_UPLOAD, _NTH_WAITING)))


def admitting(rule: Rule) -> type[APIRoute]:
    """A kind of route whose large POSTs must pass `rule` first. FastAPI would read the body before anything else.

    The route applies the rule too: to small ones, and since many can be let in before one of them is stored.
    """

    def admit(request: Request, db: Session, credentials: HTTPAuthorizationCredentials) -> None:
        with db:
            rule(request, db, require_caller(identify(db, credentials)))

    class Route(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def admit_and_handle(request: Request) -> Response:
                if request.method == "POST":
                    if (credentials := await bearer(request)) is None:
                        raise no_token()
                    if not _is_small(request):
                        async with open_session(request) as db:
                            await run_in_threadpool(admit, request, db, credentials)
                return await handle(request)

            return admit_and_handle

    return Route


def organizers_only(request: Request, db: Session, user: User) -> None:
    require_organizer(user)


def within_limits(request: Request, db: Session, user: User) -> None:
    """An upload that repeats an earlier one's key adds nothing, and so is let through."""
    try:
        check_limits(request, db, user)
    except TooMany:
        key = request.headers.get("Idempotency-Key")
        if not (key and key.isprintable() and submissions.find_by_key(db, user, key)):
            raise


def within_batch_limits(request: Request, db: Session, user: User) -> None:
    check_limits(request, db, user, is_batch=True)


def check_limits(request: Request, db: Session, user: User, *, is_batch: bool = False) -> None:
    settings, since = request.app.state.settings, now() - _MINUTE
    counts = {"uploads": settings.uploads_per_minute - 1, "jobs": settings.max_waiting - 1}
    oldest, last_turn = db.connection().execute(_LIMITS_REACHED, {"user": user.id, "since": since, **counts}).one()
    if oldest and not is_batch:
        reason = f"The limit is {settings.uploads_per_minute} uploads a minute. For many files, use a batch."
        raise TooMany(reason, (oldest - since).total_seconds())
    if last_turn is not None:
        reason = f"You have {settings.max_waiting:,} submissions waiting, which is the limit."
        raise TooMany(reason, _FULL_QUEUE_RETRY_S)
    budgets = settings.budgets
    for whose, user_id, budget_s in (("Your", user.id, budgets.user_s), ("The service's", usage.ALL, budgets.total_s)):
        if budget_s and usage.spent_s(db, user_id) >= budget_s:
            reason = f"{whose} budget of {budget_s:,g} GPU seconds a day is spent. It is renewed at midnight UTC."
            raise TooMany(reason, -time.time() % usage.DAY_S)


def _is_small(request: Request) -> bool:
    length = request.headers.get("content-length", "")
    return length.isdecimal() and int(length) <= _SMALL_BYTES
