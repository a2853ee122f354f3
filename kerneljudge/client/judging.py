"""The calls that read problems, send files and follow them."""

import os
import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from http import HTTPStatus

import httpx
from pydantic import ValidationError

from kerneljudge.client.transport import POLL_S, ClientError, Transport, lines, patiently, route
from kerneljudge.contract import Mode, Problem, Result, UnusableSubmission
from kerneljudge.contract.batch import BatchStatus, Item, ItemResult, PastBatch
from kerneljudge.contract.service import (
    FINAL_STATES,
    Device,
    Leaderboard,
    PastSubmission,
    ProblemSummary,
    SubmissionStatus,
)
from kerneljudge.contract.signature import Signature
from kerneljudge.contract.sizes import Sizes, sizes_text
from kerneljudge.contract.submission import MAIN_FILE
from kerneljudge.contract.uploads import upload_of


class Judging(Transport):
    def problems(self) -> list[ProblemSummary]:
        return self._call(list[ProblemSummary], "GET", "problems")

    def problem(self, slug: str) -> Problem:
        return self._call(Problem, "GET", route("problems", slug))

    def signature(self, slug: str) -> Signature:
        return self._call(Signature, "GET", route("problems", slug, "signature"))

    def devices(self) -> list[Device]:
        return self._call(list[Device], "GET", "devices")

    def leaderboard(self, problem: str, device: str | None = None, limit: int = 100, offset: int = 0) -> Leaderboard:
        query = {"limit": limit, "offset": offset} | ({"device": device} if device else {})
        return self._call(Leaderboard, "GET", route("problems", problem, "leaderboard"), params=query)

    def submit(
        self,
        problem: str,
        source: str | bytes | os.PathLike[str],
        *,
        filename: str = "",
        mode: Mode | str = Mode.RANKED,
        device: str | None = None,
        entry: str | None = None,
        sizes: Sizes | None = None,
        key: str | None = None,
    ) -> SubmissionStatus:
        """`source` is a file's text or bytes, or the `Path` of a file, a folder or a zip archive.

        Text is Python, unless `filename` ends in `.cu` or `.cpp`. Sending one `key` twice makes one submission.
        """
        try:
            source, filename = upload_of(source, filename)
        except UnusableSubmission as error:
            raise ClientError(str(error), HTTPStatus.REQUEST_ENTITY_TOO_LARGE) from error
        given = {"problem": problem, "mode": Mode(mode).value, "device": device, "entry": entry}
        given["sizes"] = sizes_text(sizes) if sizes else None
        form = {name: value for name, value in given.items() if value is not None}
        options = {
            "data": form,
            "files": {"file": (filename or MAIN_FILE, source)},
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
        return self._call(SubmissionStatus, "POST", route("submissions", id, "cancel"))

    def revoke_link(self, id: str) -> SubmissionStatus:
        """Links with the submission's present key stop showing its source. The answer's `page` has a new key."""
        return self._call(SubmissionStatus, "DELETE", route("submissions", id, "key"))

    def submission(self, id: str) -> SubmissionStatus:
        return self._call(SubmissionStatus, "GET", route("submissions", id))

    def submissions(self, problem: str | None = None, limit: int = 100, offset: int = 0) -> list[PastSubmission]:
        """Your own, newest first."""
        query = {"limit": limit, "offset": offset} | ({"problem": problem} if problem else {})
        return self._call(list[PastSubmission], "GET", "submissions", params=query)

    def source(self, id: str) -> str:
        return self._request("GET", route("submissions", id, "source")).text

    def archive(self, id: str) -> bytes:
        """All of a submission's files, as a zip archive. `source` gives the main one alone."""
        return self._request("GET", route("submissions", id, "archive")).content

    def wait(self, id: str, on_status: Callable[[SubmissionStatus], None] | None = None) -> SubmissionStatus:
        """Follows the submission until it is done or cancelled, through a restart of the service."""
        while (status := patiently(lambda: self.submission(id))).state not in FINAL_STATES:
            with (
                suppress(httpx.HTTPError, ValidationError),
                self._http.stream("GET", f"{self.url}/api/v1/submissions/{status.id}/events") as events,
            ):
                for line in filter(lambda line: line.startswith(b"data: "), lines(events)):
                    if (
                        status := SubmissionStatus.model_validate_json(line.removeprefix(b"data: "))
                    ).state in FINAL_STATES:
                        return status
                    if on_status:
                        on_status(status)
            time.sleep(POLL_S)
        return status

    def open_batch(self, key: str) -> BatchStatus:
        """Your batch with this key, which is made if there is none."""
        return self._call(BatchStatus, "POST", "batches", json={"key": key})

    def add_items(
        self, batch: str, items: Sequence[Item], device: str | None = None, *, replace: bool = False
    ) -> dict[str, str]:
        """At most 200, and 16 MiB. Returns each name's submission id. Sending an item again changes nothing.

        With `replace`, an item takes the place of one of its name that differs or was cancelled.
        """
        body = [item.model_dump(mode="json", exclude_defaults=True) for item in items]
        query = {"replace": replace} | ({"device": device} if device else {})
        return self._call(dict[str, str], "POST", route("batches", batch, "items"), json=body, params=query)

    def queue_item(self, item: Item, device: str | None, key: str) -> str:
        """Adds it to your batch with this key, and returns its submission's id. It is safe to repeat."""
        return self.add_items(self.open_batch(key).id, [item], device)[item.name]

    def batches(self, limit: int = 100, offset: int = 0) -> list[PastBatch]:
        """Your own, newest first."""
        return self._call(list[PastBatch], "GET", "batches", params={"limit": limit, "offset": offset})

    def batch(self, id: str) -> BatchStatus:
        return self._call(BatchStatus, "GET", route("batches", id))

    def batch_results(self, id: str, after: int = 0) -> list[ItemResult]:
        """The next few after a cursor."""
        response = self._request("GET", route("batches", id, "results"), params={"after": after})
        return [self._parse(ItemResult, line) for line in response.content.splitlines()]

    def cancel_batch(self, id: str) -> BatchStatus:
        return self._call(BatchStatus, "POST", route("batches", id, "cancel"))

    def results(self, id: str) -> list[Result]:
        """A submission's first result, and those of the rejudges that were applied."""
        return self._call(list[Result], "GET", route("submissions", id, "results"))
