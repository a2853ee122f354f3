import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import TypeAdapter, ValidationError

from kerneljudge.contract import MAX_SOURCE_BYTES, Mode
from kerneljudge.contract.service import Account, Leaderboard, ProblemSummary, State, SubmissionStatus

_POLL_S = 0.1
_OUTAGE_S = 60  # how long `wait` bears a service that does not answer

T = TypeVar("T")


class ClientError(Exception):
    """`status` is the HTTP status, or None if there was no usable answer."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status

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
    ) -> SubmissionStatus:
        """`source` is the file's text, its bytes, or a `Path`."""
        filename = "submission.py"
        if isinstance(source, os.PathLike):
            filename = os.fsencode(Path(source).name).decode(errors="replace")
            with open(source, "rb") as file:
                source = file.read(MAX_SOURCE_BYTES + 1)  # enough for the service to refuse it
        given = {"problem": problem, "mode": Mode(mode).value, "device": device, "entry": entry}
        form = {name: value for name, value in given.items() if value is not None}
        return self._call(SubmissionStatus, "POST", "submissions", data=form, files={"file": (filename, source)})

    def submission(self, id: str) -> SubmissionStatus:
        return self._call(SubmissionStatus, "GET", f"submissions/{quote(id, safe='')}")

    def wait(self, id: str, on_status: Callable[[SubmissionStatus], None] | None = None) -> SubmissionStatus:
        """Polls until the submission is done or cancelled, through a restart of the service."""
        answered = time.monotonic()
        while True:
            try:
                status, answered = self.submission(id), time.monotonic()
            except ClientError as error:
                if error.is_callers_fault or time.monotonic() - answered > _OUTAGE_S:
                    raise
            else:
                if status.state in (State.DONE, State.CANCELLED):
                    return status
                if on_status:
                    on_status(status)
            time.sleep(_POLL_S)

    def _call(self, kind: type[T], method: str, path: str, **options: Any) -> T:
        try:
            response = self._http.request(method, f"{self.url}/api/v1/{path}", **options)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise ClientError(f"Cannot reach {self.url}: {error}") from error
        if not response.is_success:
            raise ClientError(_reason(response), response.status_code)
        try:
            return TypeAdapter(kind).validate_json(response.content)
        except ValidationError as error:
            raise ClientError(f"{self.url} does not answer as kerneljudge does.") from error


def _reason(response: httpx.Response) -> str:
    try:
        return str(response.json()["detail"])
    except (ValueError, KeyError, TypeError):
        return f"{response.url} answered {response.status_code} {response.reason_phrase}."
