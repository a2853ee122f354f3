"""Middleware: a cap on a request's size, the time of its arrival, and the headers that keep a page to itself."""

from http import HTTPStatus

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kerneljudge.contract import MAX_SOURCE_BYTES
from kerneljudge.contract.archives import MAX_PACKAGE_BYTES
from kerneljudge.contract.batch import MAX_CHUNK_BYTES
from kerneljudge.contract.phrases import Phrase
from kerneljudge.contract.proposal import MAX_PROPOSAL_BYTES
from kerneljudge_app.http import arrival

_LIMITS = {  # by how the path ends
    "/problems": (Phrase("problem"), MAX_PACKAGE_BYTES),
    "/publish": (Phrase("problem"), MAX_PACKAGE_BYTES),
    "/proposals": (Phrase("proposal"), MAX_PROPOSAL_BYTES),
    "/items": (Phrase("request"), MAX_CHUNK_BYTES),
    "": (Phrase("file"), MAX_SOURCE_BYTES),
}
FORM_EXCESS_BYTES = 16 << 20  # A form is read this far past its limit, so that what was typed can be given back.
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self'; img-src 'self' data:; "
        "style-src-attr 'unsafe-inline'; "  # Formulas and a statement's tables are aligned by these attributes.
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
        state = scope.setdefault("state", {})
        most_bytes, reason = size_limit(scope["path"])
        is_form = not is_for_programs(scope["path"])
        received = 0

        def check_size(size: int) -> None:
            if size > most_bytes:
                state["too_large"] = HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, reason)
                if not is_form:
                    raise state["too_large"]

        async def capped_receive() -> Message:
            nonlocal received
            check_size(int(declared) if declared.isdecimal() else 0)
            message = await receive()
            received += len(message.get("body", b""))
            check_size(received)
            if received > most_bytes + FORM_EXCESS_BYTES:
                message = {**message, "more_body": False}
            if scope["method"] == "POST" and not message.get("more_body") and "arrived_at" not in state:
                state["arrived_at"] = arrival.stamp(state)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = "no-cache" if scope["path"].startswith("/static/") else "no-store"  # all else has its viewer
                own = list(message.get("headers", ()))
                named = {name for name, _ in own}  # A picture has a policy of its own.
                usual = [header for header in _RAW_HEADERS if header[0] not in named]
                message["headers"] = [*own, *usual, (b"cache-control", caching.encode())]
            await send(message)

        await self._app(scope, capped_receive, send_with_headers)


def size_limit(path: str) -> tuple[int, str]:
    """Returns the most bytes that a body may have, with room for a form's other fields, and the words of a refusal."""
    what, limit = next(row for ending, row in _LIMITS.items() if path.endswith(ending))
    reason = Phrase("The {what} is larger than the limit of {limit} MiB.", what=what, limit=limit >> 20)
    return limit + limit // 16, reason


def is_for_programs(path: str) -> bool:
    return path.startswith(("/api/", "/healthz", "/metrics"))
