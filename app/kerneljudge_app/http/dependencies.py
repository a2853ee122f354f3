"""A request's session, and who is calling."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from anyio import CancelScope
from fastapi import Depends, HTTPException, Request, status
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from sqlalchemy.orm import Session

from kerneljudge_app.store import credentials as logins
from kerneljudge_app.store import users
from kerneljudge_app.store.models import User

COOKIE = "kerneljudge_session"

bearer = HTTPBearer(auto_error=False, description="From the account page, `/api/v1/login` or `kerneljudge user add`")


@asynccontextmanager
async def open_session(request: Request) -> AsyncIterator[Session]:
    """Waits for a connection outside the thread pool, whose threads the holders of connections need in order to end."""
    async with request.app.state.connections:
        session: Session = request.app.state.sessions()
        try:
            yield session
        finally:
            if session.in_transaction():
                with CancelScope(shield=True):
                    await run_in_threadpool(session.close)


async def _session(request: Request) -> AsyncIterator[Session]:
    async with open_session(request) as session:
        yield session


Db = Annotated[Session, Depends(_session, scope="function")]
Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(bearer)]


def identify(db: Session, credentials: HTTPAuthorizationCredentials | None) -> User | None:
    if credentials is None:
        return None
    if user := users.authenticate(db, credentials.credentials):
        return user
    raise _unauthorized("The token is not valid.")


async def find_viewer(request: Request, db: Db, credentials: Credentials) -> User | None:
    """Any site can have a browser send its cookie, so that counts only for reading, and for the site's own forms."""
    if credentials:
        return await run_in_threadpool(identify, db, credentials)
    is_safe = request.method in ("GET", "HEAD") or hasattr(request.state, "is_own_form")
    secret = request.cookies.get(COOKIE)
    return await run_in_threadpool(logins.logged_in, db, secret) if secret and is_safe else None


Viewer = Annotated[User | None, Depends(find_viewer)]


def require_caller(viewer: User | None) -> User:
    if viewer is None:
        raise no_token()
    return viewer


async def _caller(viewer: Viewer) -> User:
    return require_caller(viewer)  # a plain function would cost a trip to the thread pool


Caller = Annotated[User, Depends(_caller)]


def require_organizer(caller: Caller) -> User:
    if not organizes(caller):
        raise HTTPException(status.HTTP_403_FORBIDDEN, "This is for organizers.")
    return caller


Organizer = Annotated[User, Depends(require_organizer)]


def organizes(viewer: User | None) -> bool:
    return viewer is not None and viewer.organizes


def no_token() -> HTTPException:
    return _unauthorized("This needs a token, in the header `Authorization: Bearer <token>`.")


def _unauthorized(reason: str) -> HTTPException:
    return HTTPException(status.HTTP_401_UNAUTHORIZED, reason, {"WWW-Authenticate": "Bearer"})
