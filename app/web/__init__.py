"""The site: pages rendered on the server, with no scripts and nothing from other hosts."""

from collections.abc import Mapping
from http import HTTPStatus
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles

from app.web import pages, publishing
from app.web.rendering import templates


def install(app: FastAPI) -> None:
    app.include_router(pages.router)
    app.include_router(publishing.router)
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))


def error_page(request: Request, code: int, detail: str, headers: Mapping[str, str] | None) -> Response:
    context = {"heading": HTTPStatus(code).phrase, "detail": detail}
    return templates.TemplateResponse(request, "error.html", context, code, headers)
