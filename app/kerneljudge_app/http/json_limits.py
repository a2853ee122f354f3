"""Middleware that refuses a JSON body with too many keys, too deep a nesting or too long a number, unparsed."""

import json
from http import HTTPStatus

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kerneljudge.contract.parsing import TooComplex, check_json
from kerneljudge.contract.phrases import Phrase


class JsonLimits:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not _may_be_json(Headers(scope=scope)):
            await self._app(scope, receive, send)
            return
        parts: list[bytes] = []

        async def checked_receive() -> Message:
            message = await receive()
            if message["type"] == "http.request":
                parts.append(message.get("body", b""))
                if not message.get("more_body"):
                    _check(b"".join(parts))
            return message

        await self._app(scope, checked_receive, send)


def _may_be_json(headers: Headers) -> bool:
    """FastAPI may take a body with no type for JSON."""
    media_type = headers.get("content-type", "").partition(";")[0].strip().lower()
    return not media_type or media_type.endswith("json")


def _check(body: bytes) -> None:
    try:
        check_json(body.decode(json.detect_encoding(body), errors="replace"))  # It is decoded as `json.loads` would.
    except TooComplex as error:
        raise HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, Phrase("The request {error}.", error=error)) from error
