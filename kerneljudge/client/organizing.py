"""The calls that only an organizer may make."""

from collections.abc import Callable
from functools import partial

from kerneljudge.client.transport import Transport, poll, route
from kerneljudge.contract import Package
from kerneljudge.contract.archives import pack
from kerneljudge.contract.contest import Announcement, Closing, ContestInfo, Rules
from kerneljudge.contract.files import package_files
from kerneljudge.contract.proposal import Decision, ProposalStatus
from kerneljudge.contract.service import (
    RejudgeState,
    RejudgeStatus,
    SubmissionStatus,
    VersionState,
    VersionStatus,
)


class Organizing(Transport):
    def push(
        self, package: Package, device: str | None = None, *, hidden: bool = False, slug: str | None = None
    ) -> VersionStatus:
        """Sends a new version of a problem, which opens once a worker has checked it on `device`.

        Without `slug` it goes under the package's own, and is refused if that seems to be another problem's.
        """
        given = {"slug": slug, "hidden": hidden, "device": device}
        form = {name: value for name, value in given.items() if value is not None}
        archive = (f"{package.problem.slug}.zip", pack(package_files(package)))
        return self._call(VersionStatus, "POST", "problems", data=form, files={"file": archive})

    def versions(self, problem: str) -> list[VersionStatus]:
        return self._call(list[VersionStatus], "GET", route("problems", problem, "versions"))

    def restore_version(self, problem: str, number: int) -> VersionStatus:
        """Opens a copy of an old version as the newest."""
        return self._call(VersionStatus, "POST", route("problems", problem, "versions", number, "restore"))

    def wait_for_check(self, pushed: VersionStatus) -> VersionStatus:
        path = route("problems", pushed.problem, "versions", pushed.number)
        return poll(lambda: self._call(VersionStatus, "GET", path), lambda now: now.state is not VersionState.CHECKING)

    def rejudge(self, problem: str) -> RejudgeStatus:
        """Starts a rejudge by the current version, or returns the one that is open."""
        return self._call(RejudgeStatus, "POST", route("problems", problem, "rejudges"))

    def wait_for_rejudge(self, id: int, on_status: Callable[[RejudgeStatus], None] | None = None) -> RejudgeStatus:
        ask = partial(self._call, RejudgeStatus, "GET", route("rejudges", id))
        return poll(ask, lambda now: now.state is not RejudgeState.RUNNING, on_status, interval_s=1)

    def apply_rejudge(self, id: int) -> RejudgeStatus:
        return self._call(RejudgeStatus, "POST", route("rejudges", id, "apply"))

    def discard_rejudge(self, id: int) -> RejudgeStatus:
        return self._call(RejudgeStatus, "DELETE", route("rejudges", id))

    def unrank(self, submission: str, reason: str) -> SubmissionStatus:
        path = route("submissions", submission, "unranking")
        return self._call(SubmissionStatus, "PUT", path, json={"reason": reason})

    def restore_submission(self, submission: str) -> SubmissionStatus:
        return self._call(SubmissionStatus, "DELETE", route("submissions", submission, "unranking"))

    def create_contest(self, slug: str, rules: Rules) -> ContestInfo:
        return self._call(ContestInfo, "POST", "contests", json={"slug": slug, "rules": rules.model_dump(mode="json")})

    def change_contest(self, slug: str, rules: Rules) -> ContestInfo:
        return self._call(ContestInfo, "PUT", route("contests", slug), json=rules.model_dump(mode="json"))

    def announce(self, contest: str, text: str) -> Announcement:
        return self._call(Announcement, "POST", route("contests", contest, "announcements"), json={"text": text})

    def reveal(self, contest: str) -> ContestInfo:
        return self._call(ContestInfo, "POST", route("contests", contest, "reveal"))

    def finalize(self, contest: str) -> Closing:
        """Takes the next step towards final results. Call it until `is_final`."""
        return self._call(Closing, "POST", route("contests", contest, "final"))

    def decide(self, proposal: int, decision: Decision) -> ProposalStatus:
        body = decision.model_dump(mode="json")
        return self._call(ProposalStatus, "PUT", route("proposals", proposal, "decision"), json=body)
