"""What the HTTP API returns."""

from datetime import datetime
from enum import StrEnum
from typing import Self

from pydantic import Field

from kerneljudge.contract.base import Frozen
from kerneljudge.contract.problem import Problem
from kerneljudge.contract.result import Phase, Result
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


class Review(StrEnum):
    """Of a time that the judge held back."""

    HELD = "held"
    CLEARED = "cleared"
    REFUSED = "refused"


class Account(Frozen):
    name: str
    role: Role


class ProblemSummary(Frozen):
    slug: str
    title: str
    tags: tuple[str, ...]
    version: str

    @classmethod
    def of(cls, problem: Problem) -> Self:
        return cls(slug=problem.slug, title=problem.manifest.title, tags=problem.manifest.tags, version=problem.version)


class SubmissionStatus(Frozen):
    id: str
    state: State
    phase: Phase | None = Field(description="While it is running")
    result: Result | None = Field(description="Once it is done. Its log is empty except for its owner and organizers")
    review: Review | None = Field(default=None, description="Null unless the time was held. It is ranked once cleared")
    problem: str
    user: str
    mode: Mode
    device: str | None = Field(description="As asked for; the result names the one that was used")
    entry: str | None
    submitted_at: datetime
    page: str = Field(description="The path of its page. For its owner, with a key that shows the source and the log")


class Entry(Frozen):
    rank: int
    user: str
    speedup: float
    time_us: float
    submission_id: str
    submitted_at: datetime


class Leaderboard(Frozen):
    problem: str
    problem_version: str
    device: str | None = Field(
        description="This board's model of device; null if nothing is ranked on the one asked for"
    )
    devices: list[str] = Field(description="Every model that has a board for this problem")
    total: int = Field(description="How many users are on the board, on all of its pages")
    entries: list[Entry]
