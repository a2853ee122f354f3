"""How every form is taken: checked for forgery, and on a refusal shown again with its reason and all that was typed."""

from collections.abc import Callable, Coroutine, Mapping
from http import HTTPStatus
from typing import Any, TypeVar
from urllib.parse import unquote

from fastapi import APIRouter, Depends, HTTPException, Request, Response, UploadFile
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from starlette.types import Receive, Scope, Send

from kerneljudge.contract import MAX_SOURCE_BYTES
from kerneljudge_app.http import errors
from kerneljudge_app.http.dependencies import require_organizer
from kerneljudge_app.http.web import cookies
from kerneljudge_app.http.web.rendering import Sent, note_viewer
from kerneljudge_app.store.refusals import Invalid

M = TypeVar("M", bound=BaseModel)

_CONNECTION = ("type", "asgi", "http_version", "scheme", "server", "client", "root_path")


class _FormRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def check_and_handle(request: Request) -> Response:
            if request.method != "POST":
                return await handle(request)
            async with request.form() as form:
                if not cookies.is_own_form(request, form.get("csrf")):
                    reason = "The form is out of date, or came from another site. Go back, reload it, and try again."
                    raise HTTPException(HTTPStatus.FORBIDDEN, reason)
                request.state.is_own_form, request.state.back = True, local_path(form.get("back"))
                try:
                    return await handle(request)
                except errors.KINDS as error:
                    typed = [(name, value) for name, value in form.multi_items() if isinstance(value, str)]
                    return _PageAgain(request, sent=Sent(request.url.path, typed, _in_words(errors.explain(error))))

        return check_and_handle


class _PageAgain(Response):
    """The page that the form was on, rendered with `state`."""

    def __init__(self, request: Request, **state: object) -> None:
        super().__init__()
        path, _, query = request.state.back.partition("?")
        self._app, self._scope = request.app, {key: request.scope[key] for key in _CONNECTION if key in request.scope}
        self._scope |= {"method": "GET", "path": unquote(path), "query_string": query.encode(), "state": state}
        self._scope["headers"] = [pair for pair in request.headers.raw if not pair[0].startswith(b"content-")]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app(self._scope, receive, send)


def site_router(*, for_organizers: bool = False) -> APIRouter:
    checks = [Depends(note_viewer), *([Depends(require_organizer)] if for_organizers else [])]
    return APIRouter(include_in_schema=False, route_class=_FormRoute, dependencies=checks)


def done(request: Request, notice: str = "", to: str | None = None) -> Response:
    """By default, back to the form's page."""
    response = RedirectResponse(to or request.state.back, HTTPStatus.SEE_OTHER)
    if notice:
        cookies.leave_notice(request, response, notice)
    return response


def show_once(request: Request, label: str, secret: str) -> Response:
    """A redirect would have to carry the secret in its address or in a cookie."""
    return _PageAgain(request, secret=(label, secret))


def file_or_text(file: UploadFile | None, pasted: str, advice: str) -> tuple[bytes | str, str]:
    """The content and its name. A file that was chosen goes before text that was pasted."""
    if file and file.filename:
        return file.file.read(MAX_SOURCE_BYTES + 1), file.filename
    if not pasted.strip():
        raise Invalid(advice)
    return pasted, "pasted.py"


def parse(model: type[M], values: Mapping[str, object]) -> M:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None


def local_path(path: object) -> str:
    """Itself if it is an address on this site, and else the front page."""
    is_local = isinstance(path, str) and path.startswith("/") and not path.startswith(("//", "/api/"))
    return path if isinstance(path, str) and is_local and path.isprintable() and "\\" not in path else "/"


def _in_words(refused: errors.Refused) -> errors.Refused:
    if refused.code == HTTPStatus.UNAUTHORIZED:
        return errors.Refused(refused.code, "You are no longer logged in. Copy what you typed, and log in again.")
    return refused
