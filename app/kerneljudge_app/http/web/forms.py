"""How every form is taken.

It is checked for forgery, and acted on only once. Success is a redirect, so that a reload sends nothing. On a refusal
its page is shown again, with the reason and all that was typed.
"""

from collections.abc import Callable, Coroutine, Mapping
from http import HTTPStatus
from typing import Any, TypeVar
from urllib.parse import unquote

from fastapi import APIRouter, Depends, HTTPException, Request, Response, UploadFile
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from starlette.datastructures import FormData
from starlette.types import Receive, Scope, Send

from kerneljudge.contract import MAX_SOURCE_BYTES
from kerneljudge.contract.phrases import Phrase, as_phrase
from kerneljudge_app.http import errors
from kerneljudge_app.http.dependencies import COOKIE, close_session, require_organizer
from kerneljudge_app.http.middleware import FORM_EXCESS_BYTES, size_limit
from kerneljudge_app.http.web import cookies
from kerneljudge_app.http.web.rendering import Sent, error_page, note_viewer
from kerneljudge_app.http.web.repeats import Sending
from kerneljudge_app.http.web.translation import language_of, translated
from kerneljudge_app.store.refusals import Forbidden, Invalid

M = TypeVar("M", bound=BaseModel)

_CONNECTION = ("type", "asgi", "http_version", "scheme", "server", "client", "root_path", "app_root_path")
_MAX_FIELDS = 10_000  # A contest's settings have several for each problem.
_LOG_IN_AGAIN = Phrase("You are no longer logged in. Log in from another tab, and then reload this page.")

_Handler = Callable[[Request], Coroutine[Any, Any, Response]]


class _FormRoute(APIRoute):
    def get_route_handler(self) -> _Handler:
        handle = super().get_route_handler()

        async def check_and_handle(request: Request) -> Response:
            if request.method != "POST":
                return await handle(request)
            if cookies.is_from_elsewhere(request):
                raise Forbidden("The form came from another site, so nothing was done.")
            async with request.form(
                max_fields=_MAX_FIELDS, max_part_size=size_limit(request.url.path)[0] + 2 * FORM_EXCESS_BYTES
            ) as form:
                request.state.back = local_path(form.get("back"))
                try:
                    return await _act_once(request, form, handle)
                except errors.KINDS as error:
                    return await _refuse(request, form, errors.explain(error))

        return check_and_handle


async def _act_once(request: Request, form: FormData, handle: _Handler) -> Response:
    if too_large := getattr(request.state, "too_large", None):
        raise too_large
    if COOKIE not in request.cookies:
        raise HTTPException(HTTPStatus.UNAUTHORIZED)
    is_own_form = cookies.is_own_form(request, form.get("csrf"))
    sending = await Sending.of(request, form) if form.get("once") else None
    if sending and (earlier := await sending.earlier_answer(is_own_form=is_own_form)):
        return earlier
    if not is_own_form:
        raise Forbidden("The form was out of date, so nothing was done. Check it, and send it again.")
    request.state.is_own_form = True
    response = None
    try:
        response = await handle(request)
        return response
    finally:
        if sending:
            await close_session(request)  # Settling writes, and would wait for the route's own locks.
            await sending.settle(response)


async def _refuse(request: Request, form: FormData, refused: errors.Refused) -> Response:
    if refused.code == HTTPStatus.UNAUTHORIZED:
        refused = errors.Refused(refused.code, _LOG_IN_AGAIN)
    typed = [(name, value) for name, value in form.multi_items() if isinstance(value, str)]
    sent = Sent(request.url.path, typed, refused)
    if COOKIE in request.cookies:
        return _PageAgain(request, sent=sent)
    # A browser holds its cookie back from another site's form. A page with a form would set a new one over it.
    request.state.sent = sent
    return await error_page(request, refused)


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


def site_router(*, for_organizers: bool = False, holds_connection: bool = True) -> APIRouter:
    """Without a connection its routes know no viewer, and can render no page."""
    checks = [Depends(note_viewer)] if holds_connection else []
    checks += [Depends(require_organizer)] if for_organizers else []
    return APIRouter(include_in_schema=False, route_class=_FormRoute, dependencies=checks)


def done(request: Request, notice: str = "", to: str | None = None) -> Response:
    """By default, back to the form's page. `notice` is a literal or a phrase."""
    response = RedirectResponse(to or request.state.back, HTTPStatus.SEE_OTHER)
    if notice:
        cookies.leave_notice(request, response, translated(as_phrase(notice), language_of(request)))
    return response


def show_once(request: Request, label: str, secret: str) -> Response:
    response = done(request)
    cookies.leave_secret(request, response, translated(as_phrase(label), language_of(request)), secret)
    return response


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
