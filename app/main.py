"""Puts the API and the site together."""

from collections.abc import Callable

from anyio import Semaphore
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from sqlalchemy import Engine

from app import api, broker, errors, web
from app.guards import Guards
from app.recent import RecentStandings
from app.settings import Settings
from app.store import database
from kerneljudge.version import __version__


def create_app(settings: Settings, engine: Engine, wake_embedded: Callable[[], None] | None = None) -> FastAPI:
    # FastAPI's documentation pages load scripts from another host. /openapi.json stays.
    app = FastAPI(title="kerneljudge", version=__version__, docs_url=None, redoc_url=None)
    app.state.settings, app.state.sessions = settings, database.sessions(engine)
    app.state.standings = RecentStandings()
    app.state.connections = Semaphore(database.CONNECTIONS)
    app.state.wake_workers = (
        broker.Waker(settings.redis_url).wake if settings.redis_url else wake_embedded or _wake_nobody
    )
    app.include_router(api.router)
    web.install(app)
    app.add_middleware(Guards)
    for kind in errors.KINDS:
        app.add_exception_handler(kind, _refuse)
    return app


def _wake_nobody() -> None:
    """Workers that are started apart, and with no Redis, only poll."""


async def _refuse(request: Request, error: Exception) -> Response:
    refused = errors.explain(error)
    if request.url.path.startswith(("/api/", "/healthz", "/metrics")):
        return JSONResponse({"detail": refused.detail}, refused.code, refused.headers)
    return await web.error_page(request, refused)
