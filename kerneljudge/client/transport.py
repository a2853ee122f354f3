"""How the client speaks to a service, and bears with one that is away."""

import time
from collections.abc import Callable, Iterator
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import TypeAdapter, ValidationError

POLL_S, _RETRY_S, _OUTAGE_S = 0.1, 0.5, 60

T = TypeVar("T")


class ClientError(Exception):
    """`status` is the HTTP status, or None if there was no usable answer."""

    def __init__(self, message: str, status: int | None = None, retry_after_s: float | None = None) -> None:
        super().__init__(message)
        self.status, self.retry_after_s = status, retry_after_s

    @property
    def is_callers_fault(self) -> bool:
        return self.status is not None and self.status < 500


class Transport:
    def __init__(self, url: str, token: str | None = None, *, timeout_s: float = 60) -> None:
        self.url = url.rstrip("/")
        if token and not (token.isascii() and token.isprintable()):
            raise ClientError("The token is not valid.", 401)
        headers = {"Authorization": f"Bearer {token.strip()}"} if token else {}
        self._http = httpx.Client(headers=headers, timeout=timeout_s)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def _call(self, kind: type[T], method: str, path: str, **options: Any) -> T:
        return self._parse(kind, self._request(method, path, **options).content)

    def _request(self, method: str, path: str, **options: Any) -> httpx.Response:
        try:
            response = self._http.request(method, f"{self.url}/api/v1/{path}", **options)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise ClientError(f"Cannot reach {self.url}: {error}") from error
        if not response.is_success:
            wait = response.headers.get("Retry-After", "")
            raise ClientError(_reason(response), response.status_code, int(wait) if wait.isdecimal() else None)
        return response

    def _parse(self, kind: type[T], content: bytes) -> T:
        try:
            return TypeAdapter(kind).validate_json(content)
        except ValidationError as error:
            raise ClientError(f"{self.url} does not answer as kerneljudge does.") from error


def patiently(call: Callable[[], T]) -> T:
    """Bears a service that does not answer for a minute. The call must be safe to repeat."""
    began_s = time.monotonic()
    while True:
        try:
            return call()
        except ClientError as error:
            time.sleep(retry_delay_s(error, began_s))


def retry_delay_s(error: ClientError, began_s: float) -> float:
    """How long to wait before the next try of a call that was first made at `began_s`. Raises `error` to give up."""
    if error.is_callers_fault or time.monotonic() > began_s + _OUTAGE_S:
        raise error
    return _RETRY_S


def poll(
    ask: Callable[[], T],
    is_over: Callable[[T], bool],
    on_status: Callable[[T], None] | None = None,
    interval_s: float = POLL_S,
) -> T:
    while not is_over(status := patiently(ask)):
        if on_status:
            on_status(status)
        time.sleep(interval_s)
    return status


def lines(response: httpx.Response) -> Iterator[bytes]:
    """httpx's own would also end a line at U+2028 and its kin, which a message may hold."""
    rest = b""
    for chunk in response.iter_bytes():
        *whole, rest = (rest + chunk).split(b"\n")
        yield from whole


def _reason(response: httpx.Response) -> str:
    try:
        return str(response.json()["detail"])
    except (ValueError, KeyError, TypeError):
        return f"{response.url} answered {response.status_code} {response.reason_phrase}."


def route(*parts: object) -> str:
    return "/".join(quote(str(part), safe="") for part in parts)
