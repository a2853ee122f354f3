"""A request's session, and who is calling."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from typing import Annotated, TypeVar

from anyio import CancelScope, CapacityLimiter, Semaphore, move_on_after, sleep, to_thread
from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from sqlalchemy.orm import Session

from kerneljudge_app.services import rights
from kerneljudge_app.store import credentials as logins
from kerneljudge_app.store import database, users
from kerneljudge_app.store.models import User
from kerneljudge_app.store.refusals import Unauthenticated

T = TypeVar("T")

COOKIE = "kerneljudge_session"
_KEPT_FOR_WRITES, _LOG_INS_AT_ONCE = 5, 2
_GIVE_WAY_S, _GIVE_WAY_POLL_S = 0.25, 0.01

bearer = HTTPBearer(auto_error=False, description="From the account page, `/api/v1/login` or `kerneljudge user add`")


class Connections:
    """Shares out the database's connections, so that no crowd of readers or log-ins keeps an upload waiting.

    Requests wait here, outside the thread pool, whose threads the holders of connections need in order to end.
    """

    def __init__(self, sessions: database.Sessions) -> None:
        self._sessions = sessions
        self._all = Semaphore(database.CONNECTIONS)
        self._readers = Semaphore(database.CONNECTIONS - _KEPT_FOR_WRITES)
        self._writers = 0
        self._log_ins = CapacityLimiter(_LOG_INS_AT_ONCE)

    @asynccontextmanager
    async def turn(self, *, is_reading: bool) -> AsyncIterator[None]:
        self._writers += not is_reading
        try:
            async with self._readers if is_reading else nullcontext(), self._all:
                yield
        finally:
            self._writers -= not is_reading

    async def give_way(self) -> None:
        """Waits briefly for the changes in hand to be stored. It is for work that nobody would miss for so long."""
        with move_on_after(_GIVE_WAY_S):
            while self._writers:
                await sleep(_GIVE_WAY_POLL_S)

    async def run(self, work: Callable[[Session], T], *, is_reading: bool) -> T:
        async with self.turn(is_reading=is_reading):
            return await to_thread.run_sync(self._with_session, work)

    async def run_hashing(self, work: Callable[[Session], T]) -> T:
        """It takes no turn, since it has a connection only for moments, and it has threads of its own."""
        return await to_thread.run_sync(self._with_session, work, limiter=self._log_ins)

    def _with_session(self, work: Callable[[Session], T]) -> T:
        with self._sessions() as db:
            return work(db)


async def in_session(request: Request, work: Callable[[Session], T]) -> T:
    """For a route that has no `Db`, and holds a connection only while `work` runs."""
    connections: Connections = request.app.state.connections
    return await connections.run(work, is_reading=_is_reading(request))


async def hashing(request: Request, work: Callable[[Session], T]) -> T:
    """For a use case that hashes a password. Its route must have no `Db`."""
    connections: Connections = request.app.state.connections
    return await connections.run_hashing(work)


@asynccontextmanager
async def open_session(request: Request) -> AsyncIterator[Session]:
    async with request.app.state.connections.turn(is_reading=_is_reading(request)):
        session: Session = request.app.state.sessions()
        try:
            yield session
        finally:
            if session.in_transaction():
                with CancelScope(shield=True):
                    await run_in_threadpool(session.close)


def _is_reading(request: Request) -> bool:
    return request.method in ("GET", "HEAD")


async def _session(request: Request) -> AsyncIterator[Session]:
    async with AsyncExitStack() as request.state.open_session:
        yield await request.state.open_session.enter_async_context(open_session(request))


async def close_session(request: Request) -> None:
    """Ends a route's `Db` early, with the locks that it still holds if the route was refused or changed nothing."""
    if opened := getattr(request.state, "open_session", None):
        await opened.aclose()


Db = Annotated[Session, Depends(_session, scope="function")]
Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(bearer)]


def identify(db: Session, credentials: HTTPAuthorizationCredentials | None) -> User | None:
    if credentials is None:
        return None
    if user := users.authenticate(db, credentials.credentials):
        return user
    raise Unauthenticated("The token is not valid. It may have been revoked, or have ended with a password.")


async def find_viewer(request: Request, db: Db, credentials: Credentials) -> User | None:
    """Any site can have a browser send its cookie, so that counts only for reading, and for the site's own forms."""
    if credentials:
        return await run_in_threadpool(identify, db, credentials)
    is_safe = _is_reading(request) or hasattr(request.state, "is_own_form")
    secret = request.cookies.get(COOKIE)
    return await run_in_threadpool(logins.logged_in, db, secret) if secret and is_safe else None


Viewer = Annotated[User | None, Depends(find_viewer)]


async def browser_user(request: Request) -> User | None:
    """Returns whose the cookie is, for a route that has no `Db`. A change must check its form first."""
    secret = request.cookies.get(COOKIE)
    return await in_session(request, lambda db: logins.logged_in(db, secret)) if secret else None


def address_of(request: Request) -> str:
    return request.client.host if request.client else ""


def require_caller(viewer: User | None) -> User:
    if viewer is None:
        raise Unauthenticated
    return viewer


async def _caller(viewer: Viewer) -> User:
    return require_caller(viewer)  # a plain function would cost a trip to the thread pool


Caller = Annotated[User, Depends(_caller)]


def require_organizer(caller: Caller) -> User:
    rights.require_organizer(caller)
    return caller


Organizer = Annotated[User, Depends(require_organizer)]
