import os
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import TypeAdapter, ValidationError

from kerneljudge.contract import MAX_SOURCE_BYTES, Mode, Package, Result
from kerneljudge.contract.archives import pack
from kerneljudge.contract.batch import BatchStatus, Item, ItemResult
from kerneljudge.contract.files import package_files
from kerneljudge.contract.service import (
    FINAL_STATES,
    Account,
    Leaderboard,
    ProblemSummary,
    RejudgeState,
    RejudgeStatus,
    SubmissionStatus,
    TokenInfo,
    VersionState,
    VersionStatus,
)

_POLL_S, _RETRY_S, _OUTAGE_S = 0.1, 0.5, 60

T = TypeVar("T")


class ClientError(Exception):
    """`status` is the HTTP status, or None if there was no usable answer."""

    def __init__(self, message: str, status: int | None = None, retry_after_s: float | None = None) -> None:
        super().__init__(message)
        self.status, self.retry_after_s = status, retry_after_s

    @property
    def is_callers_fault(self) -> bool:
        return self.status is not None and self.status < 500


class Client:
    def __init__(self, url: str, token: str | None = None) -> None:
        self.url = url.rstrip("/")
        if token and not (token.isascii() and token.isprintable()):
            raise ClientError("The token is not valid.", 401)
        headers = {"Authorization": f"Bearer {token.strip()}"} if token else {}
        self._http = httpx.Client(headers=headers, timeout=60)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def account(self) -> Account:
        return self._call(Account, "GET", "me")

    def problems(self) -> list[ProblemSummary]:
        return self._call(list[ProblemSummary], "GET", "problems")

    def leaderboard(self, problem: str, device: str | None = None) -> Leaderboard:
        query = {"device": device} if device else {}
        return self._call(Leaderboard, "GET", f"problems/{quote(problem, safe='')}/leaderboard", params=query)

    def submit(
        self,
        problem: str,
        source: str | bytes | os.PathLike[str],
        *,
        mode: Mode | str = Mode.RANKED,
        device: str | None = None,
        entry: str | None = None,
        key: str | None = None,
    ) -> SubmissionStatus:
        """`source` is the file's text, its bytes, or a `Path`. Sending one `key` twice makes one submission."""
        filename = "submission.py"
        if isinstance(source, os.PathLike):
            filename = os.fsencode(Path(source).name).decode(errors="replace")
            with open(source, "rb") as file:
                source = file.read(MAX_SOURCE_BYTES + 1)  # enough for the service to refuse it
        given = {"problem": problem, "mode": Mode(mode).value, "device": device, "entry": entry}
        form = {name: value for name, value in given.items() if value is not None}
        options = {
            "data": form,
            "files": {"file": (filename, source)},
            "headers": {"Idempotency-Key": key or secrets.token_hex()},
        }
        send = partial(self._call, SubmissionStatus, "POST", "submissions", **options)
        try:
            return send()
        except ClientError as error:
            if error.is_callers_fault or isinstance(
                error.__cause__, httpx.ConnectError | httpx.UnsupportedProtocol | httpx.InvalidURL
            ):
                raise
        return patiently(send)  # it may have been stored, and the key makes it safe to send again

    def cancel(self, id: str) -> SubmissionStatus:
        return self._call(SubmissionStatus, "POST", f"submissions/{quote(id, safe='')}/cancel")

    def submission(self, id: str) -> SubmissionStatus:
        return self._call(SubmissionStatus, "GET", f"submissions/{quote(id, safe='')}")

    def wait(self, id: str, on_status: Callable[[SubmissionStatus], None] | None = None) -> SubmissionStatus:
        """Follows the submission until it is done or cancelled, through a restart of the service."""
        while (status := patiently(lambda: self.submission(id))).state not in FINAL_STATES:
            with (
                suppress(httpx.HTTPError, ValidationError),
                self._http.stream("GET", f"{self.url}/api/v1/submissions/{status.id}/events") as events,
            ):
                for line in filter(lambda line: line.startswith(b"data: "), _lines(events)):
                    if (
                        status := SubmissionStatus.model_validate_json(line.removeprefix(b"data: "))
                    ).state in FINAL_STATES:
                        return status
                    if on_status:
                        on_status(status)
            time.sleep(_POLL_S)
        return status

    def open_batch(self, key: str) -> BatchStatus:
        """Your batch with this key, which is made if there is none."""
        return self._call(BatchStatus, "POST", "batches", json={"key": key})

    def add_items(self, batch: str, items: Sequence[Item], device: str | None = None) -> dict[str, str]:
        """At most 200, and 16 MiB. Returns each name's submission id. Sending an item again changes nothing."""
        body, query = [item.model_dump(mode="json") for item in items], {"device": device} if device else {}
        return self._call(dict[str, str], "POST", f"batches/{quote(batch, safe='')}/items", json=body, params=query)

    def batch(self, id: str) -> BatchStatus:
        return self._call(BatchStatus, "GET", f"batches/{quote(id, safe='')}")

    def batch_results(self, id: str, after: int = 0) -> list[ItemResult]:
        """The next few after a cursor."""
        response = self._request("GET", f"batches/{quote(id, safe='')}/results", params={"after": after})
        return [self._parse(ItemResult, line) for line in response.content.splitlines()]

    def cancel_batch(self, id: str) -> BatchStatus:
        return self._call(BatchStatus, "POST", f"batches/{quote(id, safe='')}/cancel")

    def tokens(self, user: str | None = None) -> list[TokenInfo]:
        return self._call(list[TokenInfo], "GET", "tokens", params={"user": user} if user else {})

    def create_token(self) -> TokenInfo:
        return self._call(TokenInfo, "POST", "tokens")

    def revoke_token(self, id: int) -> TokenInfo:
        return self._call(TokenInfo, "DELETE", f"tokens/{id}")

    def results(self, id: str) -> list[Result]:
        """A submission's first result, and those of the rejudges that were applied."""
        return self._call(list[Result], "GET", f"submissions/{quote(id, safe='')}/results")

    def push(self, package: Package, device: str | None = None) -> VersionStatus:
        """Sends a new version of a problem, which opens once a worker has checked it on `device`."""
        form = {"slug": package.problem.slug} | ({"device": device} if device else {})
        archive = ("problem.zip", pack(package_files(package)))
        return self._call(VersionStatus, "POST", "problems", data=form, files={"file": archive})

    def versions(self, problem: str) -> list[VersionStatus]:
        return self._call(list[VersionStatus], "GET", f"problems/{quote(problem, safe='')}/versions")

    def wait_for_check(self, pushed: VersionStatus) -> VersionStatus:
        path = f"problems/{pushed.problem}/versions/{pushed.number}"
        return _poll(lambda: self._call(VersionStatus, "GET", path), lambda now: now.state is not VersionState.CHECKING)

    def rejudge(self, problem: str) -> RejudgeStatus:
        """Starts a rejudge by the current version, or returns the one that is open."""
        return self._call(RejudgeStatus, "POST", f"problems/{quote(problem, safe='')}/rejudges")

    def wait_for_rejudge(self, id: int, on_status: Callable[[RejudgeStatus], None] | None = None) -> RejudgeStatus:
        ask = partial(self._call, RejudgeStatus, "GET", f"rejudges/{id}")
        return _poll(ask, lambda now: now.state is not RejudgeState.RUNNING, on_status, interval_s=1)

    def apply_rejudge(self, id: int) -> RejudgeStatus:
        return self._call(RejudgeStatus, "POST", f"rejudges/{id}/apply")

    def discard_rejudge(self, id: int) -> RejudgeStatus:
        return self._call(RejudgeStatus, "DELETE", f"rejudges/{id}")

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
    deadline = time.monotonic() + _OUTAGE_S
    while True:
        try:
            return call()
        except ClientError as error:
            if error.is_callers_fault or time.monotonic() > deadline:
                raise
        time.sleep(_RETRY_S)


def _poll(
    ask: Callable[[], T],
    is_over: Callable[[T], bool],
    on_status: Callable[[T], None] | None = None,
    interval_s: float = _POLL_S,
) -> T:
    while not is_over(status := patiently(ask)):
        if on_status:
            on_status(status)
        time.sleep(interval_s)
    return status


def _lines(response: httpx.Response) -> Iterator[bytes]:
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
