"""Middleware: a cap on a request's size, and the headers that keep a page to itself."""

from http import HTTPStatus

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kerneljudge.contract import MAX_SOURCE_BYTES
from kerneljudge.contract.archives import MAX_PACKAGE_BYTES
from kerneljudge.contract.batch import MAX_CHUNK_BYTES
from kerneljudge.contract.proposal import MAX_PROPOSAL_BYTES

_LIMITS = {  # by how the path ends
    "/problems": ("problem", MAX_PACKAGE_BYTES),
    "/publish": ("problem", MAX_PACKAGE_BYTES),
    "/proposals": ("proposal", MAX_PROPOSAL_BYTES),
    "/items": ("request", MAX_CHUNK_BYTES),
    "": ("file", MAX_SOURCE_BYTES),
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self'; img-src 'self'; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",  # a submission's link can hold its key
}
_RAW_HEADERS = Headers(_HEADERS).raw


class Guards:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        declared = Headers(scope=scope).get("content-length", "")
        received = 0

        async def capped_receive() -> Message:
            nonlocal received
            _check_size(scope, int(declared) if declared.isdecimal() else 0)
            message = await receive()
            received += len(message.get("body", b""))
            _check_size(scope, received)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = "no-cache" if scope["path"].startswith("/static/") else "no-store"  # all else has its viewer
                message["headers"] = [*message.get("headers", ()), *_RAW_HEADERS, (b"cache-control", caching.encode())]
            await send(message)

        await self._app(scope, capped_receive, send_with_headers)


def _check_size(scope: Scope, size: int) -> None:
    what, limit = next(row for ending, row in _LIMITS.items() if scope["path"].endswith(ending))
    if size > limit + limit // 16:  # room for the form's other fields
        reason = f"The {what} is larger than the limit of {limit >> 20} MiB."
        raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, reason)
