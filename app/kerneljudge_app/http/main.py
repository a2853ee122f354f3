"""Puts the API and the site together."""

from collections.abc import Callable
from http import HTTPStatus

from anyio import CapacityLimiter
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from sqlalchemy import Engine
from starlette.requests import ClientDisconnect

from kerneljudge.version import __version__
from kerneljudge_app import broker
from kerneljudge_app.http import api, errors, web
from kerneljudge_app.http.dependencies import Connections
from kerneljudge_app.http.json_limits import JsonLimits
from kerneljudge_app.http.middleware import Guards, is_for_programs
from kerneljudge_app.http.public_address import PublicAddress
from kerneljudge_app.http.watcher import Watcher
from kerneljudge_app.services.standings_cache import RecentStandings
from kerneljudge_app.settings import Settings
from kerneljudge_app.store import database
from kerneljudge_app.store.tallies import Tallies

_PROVIDER_CALLS_AT_ONCE = 16


def create_app(settings: Settings, engine: Engine, wake_embedded: Callable[[], None] | None = None) -> FastAPI:
    # FastAPI's documentation pages load scripts from another host. /openapi.json stays.
    app = FastAPI(title="kerneljudge", version=__version__, docs_url=None, redoc_url=None)
    app.state.settings, app.state.sessions = settings, database.sessions(engine)
    app.state.standings = RecentStandings()
    app.state.tallies = Tallies()
    app.state.connections = Connections(app.state.sessions)
    app.state.watcher = Watcher(app.state.connections, settings.redis_url)
    app.state.wake_workers = wake_embedded or _wake_nobody
    if settings.redis_url:
        app.state.wake_workers = broker.Dispatcher(settings.redis_url, app.state.sessions, settings.budgets).wake
    app.state.providers = {}
    app.state.provider_threads = CapacityLimiter(_PROVIDER_CALLS_AT_ONCE)
    if settings.oidc_issuer or settings.github_client_id:
        from kerneljudge_app import providers

        app.state.providers = providers.configured(settings)
    app.include_router(api.router)
    web.install(app)
    app.add_middleware(JsonLimits)
    app.add_middleware(Guards)
    if settings.public_url:
        app.servers = [{"url": settings.public_url}]
        app.add_middleware(PublicAddress, url=settings.public_url)
    for kind in errors.KINDS:
        app.add_exception_handler(kind, _refuse)
    app.add_exception_handler(ClientDisconnect, _answer_nobody)
    return app


def _wake_nobody() -> None:
    """Workers that are started apart, and with no Redis, only poll."""


async def _answer_nobody(request: Request, error: Exception) -> Response:
    """The sender has gone in the middle of an upload, which is no fault of the service."""
    return Response(status_code=HTTPStatus.BAD_REQUEST)


async def _refuse(request: Request, error: Exception) -> Response:
    refused = errors.explain(error)
    if is_for_programs(request.url.path):
        return JSONResponse({"detail": refused.detail}, refused.code, refused.headers)
    return await web.refusal_page(request, refused)
