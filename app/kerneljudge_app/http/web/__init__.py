"""The site: pages rendered on the server, with nothing from other hosts. All of it works without its one script.

A page calls the API's own functions, so that the two cannot differ in what they allow.
"""

from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlencode

from fastapi import FastAPI, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.staticfiles import StaticFiles
from sqlalchemy.exc import SQLAlchemyError

from kerneljudge_app.http import dependencies
from kerneljudge_app.http.errors import Refused
from kerneljudge_app.http.web import organize, pages
from kerneljudge_app.http.web.rendering import here, note_viewer, page


def install(app: FastAPI) -> None:
    for router in (*pages.ROUTERS, *organize.ROUTERS):
        app.include_router(router)
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))


async def error_page(request: Request, refused: Refused) -> Response:
    if refused.code == HTTPStatus.UNAUTHORIZED and request.method == "GET" and not await dependencies.bearer(request):
        return RedirectResponse(f"/login?{urlencode({'next': here(request)})}", HTTPStatus.SEE_OTHER)
    if not hasattr(request.state, "account") and refused.code < HTTPStatus.INTERNAL_SERVER_ERROR:
        with suppress(SQLAlchemyError):
            async with dependencies.open_session(request) as db:
                await note_viewer(request, await dependencies.find_viewer(request, db, None))
    response = page(request, "error.html", heading=HTTPStatus(refused.code).phrase, detail=refused.detail)
    response.status_code = refused.code
    response.headers.update(refused.headers or {})
    return response
