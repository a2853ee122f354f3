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

from kerneljudge.contract.phrases import Joined, Phrase, as_phrase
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

# Those of pydantic's reasons that a form can meet, in its own words.
_PYDANTIC_REASONS = {
    "missing": Phrase("Field required"),
    "int_parsing": Phrase("Input should be a valid integer, unable to parse string as an integer"),
    "float_parsing": Phrase("Input should be a valid number, unable to parse string as a number"),
    "finite_number": Phrase("Input should be a finite number"),
    "datetime_from_date_parsing": Phrase("Input should be a valid datetime or date, {error}"),
    "enum": Phrase("Input should be {expected}"),
    "literal_error": Phrase("Input should be {expected}"),
    "greater_than": Phrase("Input should be greater than {gt}"),
    "greater_than_equal": Phrase("Input should be greater than or equal to {ge}"),
    "less_than": Phrase("Input should be less than {lt}"),
    "less_than_equal": Phrase("Input should be less than or equal to {le}"),
    "string_too_short": Phrase("String should have at least {min_length} character"),
    "string_too_long": Phrase("String should have at most {max_length} characters"),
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
            return Refused(HTTPStatus.UNPROCESSABLE_ENTITY, Joined(map(_fault, error.errors()[:20])))
    log.error("The database failed: %s", error)
    detail = Phrase("The database is not available. Try again shortly.")
    return Refused(HTTPStatus.SERVICE_UNAVAILABLE, detail, {"Retry-After": "5"})


def _fault(fault: ErrorDetails) -> str:
    location: Sequence[object] = fault["loc"][1:] or fault["loc"]
    reason = _reason(fault)
    if not location:
        return Phrase("{reason}.", reason=reason)
    return Phrase("`{field}`: {reason}.", field=".".join(map(str, location))[:200], reason=reason)


def _reason(fault: ErrorDetails) -> str:
    context = fault.get("ctx", {})
    if fault["type"] == "value_error" and "error" in context:
        reason = str(context["error"])
        return Phrase(reason.rstrip(".")) if reason.endswith(".") else as_phrase(reason)
    if template := _PYDANTIC_REASONS.get(fault["type"]):
        phrase = Phrase(template, **context)
        if phrase == fault["msg"]:
            return phrase
    return Phrase(fault["msg"].rstrip("."))
