"""The site: pages rendered on the server, with nothing from other hosts. All of it works without its one script."""

from http import HTTPStatus
from pathlib import Path, PurePosixPath
from urllib.parse import quote, urlencode

from fastapi import FastAPI, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.routing import APIRoute
from fastapi.staticfiles import StaticFiles

from kerneljudge.contract.phrases import Phrase
from kerneljudge_app.http import dependencies
from kerneljudge_app.http.errors import Refused
from kerneljudge_app.http.web import organize, pages
from kerneljudge_app.http.web.rendering import error_page, here

_ROUTERS = (*pages.ROUTERS, *organize.ROUTERS)


def install(app: FastAPI) -> None:
    for router in _ROUTERS:
        app.include_router(router)
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))


async def refusal_page(request: Request, refused: Refused) -> Response:
    if refused.code == HTTPStatus.METHOD_NOT_ALLOWED and request.method == "GET":
        return RedirectResponse(_page_above(request.scope["path"]), HTTPStatus.SEE_OTHER)
    if refused.code == HTTPStatus.UNAUTHORIZED and request.method == "GET" and not await dependencies.bearer(request):
        if not hasattr(request.state, "sent"):  # A redirect would lose what was typed.
            return RedirectResponse(f"/login?{urlencode({'next': here(request)})}", HTTPStatus.SEE_OTHER)
        refused = Refused(refused.code, Phrase("This page is for those who are logged in."))
    return await error_page(request, refused)


def _page_above(action: str) -> str:
    """A refused form leaves its action in the address bar, and from there in bookmarks and restored tabs."""
    routes = [route for router in _ROUTERS for route in router.routes if isinstance(route, APIRoute)]
    patterns = [route.path_regex for route in routes if "GET" in (route.methods or ())]
    above = map(str, PurePosixPath(action).parents)
    return quote(next((path for path in above if any(pattern.match(path) for pattern in patterns)), "/"))
