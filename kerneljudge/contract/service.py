"""What the HTTP API returns."""

import re
import unicodedata
from datetime import datetime
from enum import StrEnum
from typing import Literal, Self

from pydantic import Field

from kerneljudge.contract.base import DeviceKind, Frozen, Worded
from kerneljudge.contract.package import CheckReport
from kerneljudge.contract.phrases import Multilingual
from kerneljudge.contract.problem import Problem
from kerneljudge.contract.result import Phase, Result, Verdict
from kerneljudge.contract.source_language import SourceLanguage
from kerneljudge.contract.submission import Mode


class Role(StrEnum):
    CONTESTANT = "contestant"
    ORGANIZER = "organizer"
    ADMIN = "admin"


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    CANCELLED = "cancelled"


FINAL_STATES = (State.DONE, State.CANCELLED)


class Review(StrEnum):
    """Of a time that the judge held back."""

    HELD = "held"
    CLEARED = "cleared"
    REFUSED = "refused"


class ConfirmationState(StrEnum):
    CONFIRMING = "confirming"
    DISTURBED = "disturbed"  # something else slowed the device, so the file will be timed again later
    CONFIRMED = "confirmed"
    FAILED = "failed"  # judged again, the file got no time
    SKIPPED = "skipped"  # the judge itself failed, so the first time is ranked
    NOT_NEEDED = "not_needed"  # the time does not beat its user's best


class VersionState(StrEnum):
    CHECKING = "checking"
    PUBLISHED = "published"
    REFUSED = "refused"


class RejudgeState(StrEnum):
    RUNNING = "running"
    READY = "ready"  # to be applied
    APPLIED = "applied"
    DISCARDED = "discarded"


class Account(Frozen):
    name: str
    role: Role
    may_send_references: bool = Field(default=False, description="In a batch. Organizers always may")


class UserInfo(Account):
    """A user, as organizers see them."""

    has_password: bool
    is_suspended: bool
    created_at: datetime
    cancelled: int = Field(default=0, description="In an action's answer: how many submissions it cancelled")
    links_withdrawn: int = Field(default=0, description="Likewise: how many invitations and password links it ended")


class Invitation(Frozen):
    id: int
    author: str
    role: Role
    uses_left: int
    created_at: datetime
    expires_at: datetime


class Link(Frozen):
    """To sign up, or to set a password. It is shown only once."""

    id: int | None = Field(default=None, description="By which an invitation is withdrawn")
    page: str = Field(description="Its path")
    expires_at: datetime


class TokenInfo(Frozen):
    id: int
    user: str
    ending: str = Field(description="Its last characters")
    label: str = ""
    created_at: datetime
    last_used_at: datetime | None = Field(default=None, description="To within ten minutes")
    token: str | None = Field(default=None, description="Only in the answer that creates it")


class AuditEntry(Frozen):
    id: int
    at: datetime
    user: str | None = Field(description="Null for a command that was run on the service's host")
    action: str
    subject: str


class LanguageStatus(Frozen):
    """What came of one language's self-test on one of a worker's devices."""

    name: str
    device: DeviceKind
    state: Literal["proving", "ok", "absent", "failed"]
    reason: str = Field(default="", description="Why it is absent or failed. For organizers")


class Device(Frozen):
    kind: DeviceKind
    name: str = Field(description="The device's model. A submission's `device` is a kind or a name")
    memory_bytes: int | None = Field(description="Of the smallest such device, or null if no worker has said")


class WorkerStatus(Frozen):
    name: str
    devices: list[str]
    state: Literal["working", "unhealthy", "gone"]
    running: int
    silent_s: float = Field(description="Since its last heartbeat")
    fault: str | None = Field(description="Why it is unhealthy. For organizers")
    languages: list[LanguageStatus] = []


def _searchable(text: str) -> str:
    """So that "layernorm" finds "Layer norm", and "3x3" finds "3 × 3"."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", text).casefold().replace("×", "x"))


class ProblemSummary(Frozen):
    slug: str
    title: Worded
    tags: tuple[str, ...]
    difficulty: str | None = None
    version: str

    @classmethod
    def of(cls, problem: Problem) -> Self:
        shown = problem.manifest.model_dump(include={"title", "tags", "difficulty"})
        return cls(slug=problem.slug, version=problem.version, **shown)

    def matches(self, search: str, tag: str) -> bool:
        """Each word of `search` is in its slug, title or tags. `tag` may be a difficulty."""
        tags = (*self.tags, self.difficulty or "")
        translated = self.title.versions.values() if isinstance(self.title, Multilingual) else ()
        text = " ".join(map(_searchable, (self.slug, self.title, *translated, *tags)))
        return (not tag or tag in tags) and all(_searchable(word) in text for word in search.split())


class VersionStatus(Frozen):
    problem: str
    number: int = Field(description="Rises with every change")
    version: str = Field(description="The digest of its rules. Versions with the same one share their boards")
    state: VersionState
    is_current: bool
    is_hidden: bool = Field(default=False, description="The problem is for organizers and its contests alone")
    author: str | None = Field(description="Null if it is bundled")
    pushed_at: datetime
    report: CheckReport | None
    ranked: int = Field(default=0, description="How many entries the boards of its rules have")
    page: str = Field(description="The path of its page, with a key")


class Confirmation(Frozen):
    """A time that would improve its user's place is measured again, and the new time is the one that is ranked."""

    state: ConfirmationState
    message: Worded
    time_us: float | None = Field(default=None, description="The time that is ranked, once it is confirmed")
    margin_us: float | None = None


class Repeat(Frozen):
    """One more judgement of a leader's solution, for a contest's final results."""

    verdict: Verdict
    time_us: float | None
    message: Worded


class SubmissionStatus(Frozen):
    id: str
    state: State
    phase: Phase | None = Field(description="While it is running")
    why_stock: str | None = Field(
        default=None, description="While it is running, why it needs the slow stock build. Shown only with the source"
    )
    position: int | None = Field(default=None, description="While it is queued: 1 if it is the next for its device")
    result: Result | None = Field(description="Once it is done. Without the source, the verdict and the times alone")
    review: Review | None = Field(default=None, description="Null unless the time was held. It is ranked once cleared")
    confirmation: Confirmation | None = Field(
        default=None, description="Null if there is no time to rank, or the judge ranked it without confirming it"
    )
    time_us: float | None = Field(default=None, description="The confirmed time if there is one, else the result's")
    baseline_us: float | None = Field(default=None, description="Its board's one baseline, or with no board its own")
    speedup: float | None = Field(default=None, description="Of those two, so that speedups follow ranks")
    unranked: str | None = Field(default=None, description="Why it was taken off the boards and contests")
    repeats: list[Repeat] = Field(default=[], description="For a contest's final results. One failure unranks it")
    problem: str
    user: str
    mode: Mode
    device: str | None = Field(description="As asked for; the result names the one that was used")
    entry: str | None
    submitted_at: datetime
    page: str = Field(description="The path of its page. For its owner, with a key that shows the source and the log")


class PastSubmission(Frozen):
    """A row of a list. `GET /submissions/{id}` has the rest."""

    id: str
    problem: str
    user: str
    filename: str
    mode: Mode
    state: State
    verdict: Verdict | None
    device: str | None = Field(description="The model that it was judged on, or else what it asked for")
    time_us: float | None = Field(description="The confirmed time, if there is one")
    speedup: float | None = Field(description="Over its board's one baseline, or with no board over its own")
    unranked: str | None = Field(default=None, description="Why it was taken off the boards and contests")
    submitted_at: datetime


class Entry(Frozen):
    rank: int
    is_tied: bool = Field(default=False, description="It shares its rank: the times' intervals overlap")
    user: str
    speedup: float = Field(description="Over the board's one baseline")
    time_us: float
    margin_us: float = Field(default=0, description="The time's interval reaches this far on either side")
    submission_id: str
    submitted_at: datetime
    language: SourceLanguage | None = Field(default=None, description="As its text suggests")
    roofline_share: float | None = Field(default=None, description="Of what the device's measured peaks allow")
    is_released: bool = Field(default=False, description="A contest has released its source to the caller")


class Leaderboard(Frozen):
    problem: str
    problem_version: str
    device: str | None = Field(
        description="This board's model of device; null if nothing is ranked on the one asked for"
    )
    devices: list[str] = Field(description="Every model that has a board for this problem")
    total: int = Field(description="How many users are on the board, on all of its pages")
    entries: list[Entry]
    frozen_at: datetime | None = Field(default=None, description="Later uploads are left out until a contest's reveal")
    baseline_us: float | None = Field(
        default=None, description="The median of the reference's times beside the entries"
    )
    confirming: int = Field(default=0, description="How many users have a time that is being confirmed")
    clock_versions: list[int] = Field(default=[], description="Of its times. With several, it needs a rejudge")
    language: SourceLanguage | None = Field(default=None, description="That the entries and their ranks are limited to")
    languages: list[SourceLanguage] = Field(default=[], description="Of all the entries on this board")
    compiled_us: float | None = Field(
        default=None, description="The median of the reference's times under torch.compile, beside the leading entries"
    )


class Record(Frozen):
    """A time that was the best on its board when it was uploaded."""

    user: str
    time_us: float
    submission_id: str
    submitted_at: datetime


class BoardRecord(Record):
    """The first entry of a board."""

    problem: str
    title: Worded
    device: str
    language: SourceLanguage | None
    roofline_share: float | None


class OverallEntry(Frozen):
    rank: int
    is_tied: bool
    user: str
    points: float = Field(description="The sum over the problems of 100 × the record's time ÷ the user's")
    problems: int = Field(description="On how many the user is among the first 100, and so has points")
    records: int = Field(description="On how many the user has the best time")


class OverallRanking(Frozen):
    device: str | None = Field(description="Its model of device; null if nothing is ranked on the one asked for")
    devices: list[str] = Field(description="Every model that has a board")
    problems: int = Field(description="How many have a board on this device")
    total: int = Field(description="How many users have points")
    entries: list[OverallEntry]


class Change(Frozen):
    """Of one submission. A time is null where it is not ranked."""

    submission_id: str
    user: str
    old_verdict: Verdict | None
    new_verdict: Verdict
    new_message: Worded = ""
    old_time_us: float | None
    new_time_us: float | None


class RejudgeStatus(Frozen):
    id: int
    problem: str
    number: int = Field(description="Of the version that it judges by")
    state: RejudgeState
    total: int
    done: int
    changed: int = Field(description="How many have another verdict, or a time that is more than 2% from the old one")
    faults: int = Field(description="How many ended in judge_error. Those keep their old results")
    changes: list[Change] = Field(description="Changed verdicts first")
    boards: list[Leaderboard] = Field(description="The top of each board as it would be; empty unless it is ready")
