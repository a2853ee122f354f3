"""Refuses an upload before its body is read: for who sends it, and for the limits on how much they may send."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from fastapi.security import HTTPAuthorizationCredentials
from sqlalchemy.orm import Session

from kerneljudge_app.http.dependencies import (
    bearer,
    identify,
    open_session,
    require_caller,
    require_organizer,
)
from kerneljudge_app.services import uploads
from kerneljudge_app.store.models import User
from kerneljudge_app.store.refusals import Unauthenticated

Rule = Callable[[Request, Session, User], None]
_SMALL_BYTES = 32 << 10  # the server has taken in this much of a body before it calls the application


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
                        raise Unauthenticated
                    if not _is_small(request):
                        async with open_session(request) as db:
                            await run_in_threadpool(admit, request, db, credentials)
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
