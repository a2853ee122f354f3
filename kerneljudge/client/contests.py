"""The calls by which one takes part in a contest, or proposes a problem."""

from functools import partial

from kerneljudge.client.transport import Transport, poll, route
from kerneljudge.contract.contest import ContestInfo, Standings, TeamInfo
from kerneljudge.contract.proposal import Draft, ProposalState, ProposalStatus, ProposalSummary
from kerneljudge.contract.roster import Roster
from kerneljudge.contract.service import PastSubmission
from kerneljudge.contract.similarity import SimilarityReport


class Contests(Transport):
    def contests(self) -> list[ContestInfo]:
        return self._call(list[ContestInfo], "GET", "contests")

    def contest(self, slug: str) -> ContestInfo:
        return self._call(ContestInfo, "GET", route("contests", slug))

    def enter(self, contest: str, team: str | None = None, code: str | None = None) -> TeamInfo:
        """`code` is a team's, to join it, or the contest's invitation."""
        return self._call(TeamInfo, "POST", route("contests", contest, "entry"), json={"team": team, "code": code})

    def standings(self, contest: str, *, live: bool = False) -> Standings:
        """With `live`, an organizer sees behind the freeze."""
        return self._call(Standings, "GET", route("contests", contest, "standings"), params={"live": live})

    def team_submissions(self, contest: str, limit: int = 100) -> list[PastSubmission]:
        """What your team has sent to the contest, newest first."""
        return self._call(
            list[PastSubmission], "GET", route("contests", contest, "submissions"), params={"limit": limit}
        )

    def roster(self, contest: str) -> Roster:
        return self._call(Roster, "GET", route("contests", contest, "roster"))

    def replace_roster(
        self, contest: str, csv: bytes, encoding: str = "utf-8", *, make_accounts: bool = False
    ) -> Roster:
        form = {"data": {"encoding": encoding, "make_accounts": make_accounts}, "files": {"file": ("roster.csv", csv)}}
        return self._call(Roster, "PUT", route("contests", contest, "roster"), **form)

    def contest_sources(self, contest: str, *, best: bool = False) -> bytes:
        """For organizers: all that counts in it, as a zip archive."""
        return self._request(
            "GET", route("contests", contest, "sources.zip"), params={"best": best}, timeout=None
        ).content

    def similar(self, problem: str, contest: str | None = None) -> SimilarityReport:
        """For organizers: the solutions that are alike, of a contest's teams or else of all users."""
        query = {"contest": contest} if contest else {}
        return self._call(SimilarityReport, "GET", route("problems", problem, "similar"), params=query, timeout=None)

    def propose(self, draft: Draft) -> ProposalStatus:
        return self._call(ProposalStatus, "POST", "proposals", json=draft.model_dump(mode="json"))

    def proposals(self) -> list[ProposalSummary]:
        return self._call(list[ProposalSummary], "GET", "proposals")

    def wait_for_proposal(self, id: int) -> ProposalStatus:
        """Until it has been checked."""
        ask = partial(self._call, ProposalStatus, "GET", route("proposals", id))
        return poll(ask, lambda now: now.state is not ProposalState.CHECKING, interval_s=0.5)
