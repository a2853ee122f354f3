"""Refuses an upload without waiting for its body: for who sends it, and for the limits on how much they may send."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPAuthorizationCredentials
from sqlalchemy.orm import Session

from kerneljudge.contract import MAX_SOURCE_BYTES
from kerneljudge_app.http.dependencies import (
    bearer,
    identify,
    in_session,
    require_caller,
    require_organizer,
)
from kerneljudge_app.http.middleware import size_limit
from kerneljudge_app.services import uploads
from kerneljudge_app.store.models import User
from kerneljudge_app.store.refusals import Unauthenticated

Rule = Callable[[Request, Session, User], None]
_SMALL_BYTES = 32 << 10  # the server has taken in this much of a body before it calls the application


def admitting(rule: Rule) -> type[APIRoute]:
    """A kind of route whose large POSTs must pass `rule` first. FastAPI would read the body before anything else.

    The route applies the rule too: to small ones, and since many can be let in before one of them is stored.
    """

    async def admit(request: Request, credentials: HTTPAuthorizationCredentials) -> None:
        # A source file is taken in meanwhile, so that a wait for the database cannot make its stamp late.
        is_source = size_limit(request.url.path)[0] < 2 * MAX_SOURCE_BYTES and "Expect" not in request.headers
        reading = asyncio.create_task(request.body() if is_source else asyncio.sleep(0, b""))
        try:
            await in_session(request, lambda db: rule(request, db, require_caller(identify(db, credentials))))
            await reading
        finally:
            reading.cancel()
            await asyncio.gather(reading, return_exceptions=True)

    class Route(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def admit_and_handle(request: Request) -> Response:
                if request.method == "POST":
                    if (credentials := await bearer(request)) is None:
                        raise Unauthenticated
                    if not _is_small(request):
                        await admit(request, credentials)
                return await handle(request)

            return admit_and_handle

    return Route


def organizers_only(request: Request, db: Session, user: User) -> None:
    require_organizer(user)


def within_limits(request: Request, db: Session, user: User) -> None:
    uploads.check_limits(db, request.app.state.settings, user, key=request.headers.get("Idempotency-Key"))


def within_batch_limits(request: Request, db: Session, user: User) -> None:
    uploads.check_limits(db, request.app.state.settings, user, is_batch=True)


def check_limits(request: Request, db: Session, user: User) -> None:
    uploads.check_limits(db, request.app.state.settings, user)


def _is_small(request: Request) -> bool:
    length = request.headers.get("content-length", "")
    return length.isdecimal() and int(length) <= _SMALL_BYTES
