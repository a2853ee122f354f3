"""Puts the API and the site together."""

import logging
from collections.abc import Sequence
from http import HTTPStatus

from anyio import Semaphore
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy import Engine
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from starlette.exceptions import HTTPException

from app import api, broker, web
from app.guards import Guards
from app.settings import Settings
from app.store import database
from kerneljudge.version import __version__

log = logging.getLogger(__name__)


def create_app(settings: Settings, engine: Engine) -> FastAPI:
    # FastAPI's documentation pages load scripts from another host. /openapi.json stays.
    app = FastAPI(title="kerneljudge", version=__version__, docs_url=None, redoc_url=None)
    app.state.settings, app.state.sessions = settings, database.sessions(engine)
    app.state.connections = Semaphore(database.CONNECTIONS)
    app.state.wake_workers = broker.Waker(settings.redis_url).wake if settings.redis_url else lambda: None
    app.include_router(api.router)
    web.install(app)
    app.add_middleware(Guards)
    for kind in (HTTPException, RequestValidationError, OperationalError, PoolTimeoutError):
        app.add_exception_handler(kind, _refuse)
    return app


def _refuse(request: Request, error: Exception) -> Response:
    """Every refusal is one sentence that names the cause: `detail` in the API, and a page on the site."""
    if isinstance(error, HTTPException):
        code, detail, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        faults = (f"`{_place(fault['loc'])}`: {fault['msg']}." for fault in error.errors()[:20])
        code, detail, headers = HTTPStatus.UNPROCESSABLE_ENTITY, " ".join(faults), None
    else:
        log.error("The database failed: %s", error)
        detail = "The database is not available. Try again shortly."
        code, headers = HTTPStatus.SERVICE_UNAVAILABLE, {"Retry-After": "5"}
    if request.url.path.startswith(("/api/", "/healthz", "/metrics")):
        return JSONResponse({"detail": detail.encode(errors="backslashreplace").decode()}, code, headers)
    return web.error_page(request, code, detail, headers)


def _place(location: Sequence[object]) -> str:
    return ".".join(map(str, location[1:] or location))[:200]
