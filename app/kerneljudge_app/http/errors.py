"""Every refusal is one sentence that names the cause, with a status."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from http import HTTPStatus

from fastapi.exceptions import RequestValidationError
from pydantic_core import ErrorDetails
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from starlette.exceptions import HTTPException

from kerneljudge.contract.phrases import Phrase, as_phrase
from kerneljudge_app.store.refusals import (
    Conflict,
    Forbidden,
    Invalid,
    NotFound,
    Refusal,
    TooLarge,
    TooMany,
    Unauthenticated,
    Unavailable,
)

KINDS = (HTTPException, Refusal, RequestValidationError, OperationalError, PoolTimeoutError)
_CODES = {
    Invalid: HTTPStatus.UNPROCESSABLE_ENTITY,
    Conflict: HTTPStatus.CONFLICT,
    Forbidden: HTTPStatus.FORBIDDEN,
    NotFound: HTTPStatus.NOT_FOUND,
    Unavailable: HTTPStatus.SERVICE_UNAVAILABLE,
    TooLarge: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Refused:
    code: int
    detail: str
    headers: Mapping[str, str] | None = None

    def __post_init__(self) -> None:
        if (encodable := self.detail.encode(errors="backslashreplace").decode()) != self.detail:
            object.__setattr__(self, "detail", encodable)


def explain(error: Exception) -> Refused:
    """`error` is of one of `KINDS`."""
    match error:
        case HTTPException():
            return Refused(error.status_code, as_phrase(error.detail), error.headers)
        case TooMany():
            wait = {"Retry-After": str(max(math.ceil(error.retry_s), 1))}
            return Refused(HTTPStatus.TOO_MANY_REQUESTS, error.reason, wait)
        case Unauthenticated():
            return Refused(HTTPStatus.UNAUTHORIZED, error.reason, {"WWW-Authenticate": "Bearer"})
        case Refusal():
            return Refused(next(code for kind, code in _CODES.items() if isinstance(error, kind)), error.reason)
        case RequestValidationError():
            return Refused(HTTPStatus.UNPROCESSABLE_ENTITY, " ".join(map(_fault, error.errors()[:20])))
    log.error("The database failed: %s", error)
    detail = Phrase("The database is not available. Try again shortly.")
    return Refused(HTTPStatus.SERVICE_UNAVAILABLE, detail, {"Retry-After": "5"})


def _fault(fault: ErrorDetails) -> str:
    location: Sequence[object] = fault["loc"][1:] or fault["loc"]
    reason = fault["msg"].removeprefix("Value error, ").rstrip(".")
    return f"`{'.'.join(map(str, location))[:200]}`: {reason}." if location else f"{reason}."
