import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import TypeAdapter, ValidationError

from kerneljudge.contract import MAX_SOURCE_BYTES, Mode, Package, Result
from kerneljudge.contract.archives import pack
from kerneljudge.contract.files import package_files
from kerneljudge.contract.service import (
    Account,
    Leaderboard,
    ProblemSummary,
    RejudgeState,
    RejudgeStatus,
    State,
    SubmissionStatus,
    VersionState,
    VersionStatus,
)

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
        return _poll(lambda: self.submission(id), lambda now: now.state in (State.DONE, State.CANCELLED), on_status)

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


def _poll(
    ask: Callable[[], T],
    is_over: Callable[[T], bool],
    on_status: Callable[[T], None] | None = None,
    interval_s: float = _POLL_S,
) -> T:
    answered = time.monotonic()
    while True:
        try:
            status, answered = ask(), time.monotonic()
        except ClientError as error:
            if error.is_callers_fault or time.monotonic() - answered > _OUTAGE_S:
                raise
        else:
            if is_over(status):
                return status
            if on_status:
                on_status(status)
        time.sleep(interval_s)


def _reason(response: httpx.Response) -> str:
    try:
        return str(response.json()["detail"])
    except (ValueError, KeyError, TypeError):
        return f"{response.url} answered {response.status_code} {response.reason_phrase}."
