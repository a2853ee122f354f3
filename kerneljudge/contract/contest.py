"""Contests, their teams and their standings."""

from datetime import datetime
from enum import StrEnum
from typing import Self

from pydantic import ConfigDict, Field, model_validator

from kerneljudge.contract.base import Frozen, Line, Moment, Prose
from kerneljudge.contract.problem import ProblemSlugs


class Scoring(StrEnum):
    SPEEDUP = "speedup"  # by the geometric mean of the speedups
    SOLVED = "solved"  # by the number accepted, and then by that mean


class Stage(StrEnum):
    UPCOMING = "upcoming"
    RUNNING = "running"
    FROZEN = "frozen"  # running, with later uploads left out of the standings
    ENDED = "ended"
    FINAL = "final"


class Rules(Frozen):
    """What an organizer settles about a contest."""

    model_config = ConfigDict(extra="forbid")

    title: Line
    description: Prose = Field(default="", description="Markdown. Anyone can read it")
    starts_at: Moment
    ends_at: Moment = Field(description="An upload counts if it has arrived before this")
    freezes_at: Moment | None = Field(default=None, description="Later uploads are hidden until the reveal")
    problems: ProblemSlugs = Field(default=(), description="In an answer, empty for whoever may not see them yet")
    hides_problems: bool = Field(default=True, description="Its problems leave the whole site until it starts")
    by_invitation: bool = False
    team_size: int = Field(default=1, ge=1, le=100)
    scoring: Scoring = Scoring.SPEEDUP
    unsolved_speedup: float = Field(
        default=0.1, ge=0.001, le=1, description="What an unsolved problem counts as. No solution counts for less"
    )
    device: Line | None = Field(default=None, description="A kind or a model. By default the busiest GPU board")
    releases_sources: bool = Field(default=False, description="Once it has ended and been revealed")
    takes_proposals: bool = False

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.ends_at <= self.starts_at:
            raise ValueError("The deadline must come after the start")
        if self.freezes_at and not self.starts_at <= self.freezes_at < self.ends_at:
            raise ValueError("The freeze must come between the start and the deadline")
        if len(set(self.problems)) < len(self.problems):
            raise ValueError("A problem is listed twice")
        return self


class TeamInfo(Frozen):
    """For its members and organizers."""

    id: int
    name: str
    members: list[str]
    code: str = Field(description="Lets another user join it")
    disqualified: str | None = Field(description="The reason")


class Announcement(Frozen):
    id: int
    text: str = Field(description="Markdown")
    at: datetime


class ContestInfo(Frozen):
    slug: str
    rules: Rules
    revision: int = Field(default=0, description="Rises with each change to the rules")
    stage: Stage
    is_sealed: bool = Field(description="It has frozen, and has not been revealed")
    may_enter: bool = Field(description="Whether the caller may see its announcements and standings")
    team: TeamInfo | None = Field(description="The caller's")
    invitation: str | None = Field(description="The code that lets a team in. For organizers")
    announcements: list[Announcement] = Field(description="Newest first")


class Cell(Frozen):
    """A team's best on one problem. The times are null if it is unsolved."""

    problem: str
    time_us: float | None = None
    margin_us: float | None = None
    speedup: float | None = Field(default=None, description="Over the problem's one baseline")
    submission_id: str | None = None
    was_measured_again: bool = False
    pending: int = Field(default=0, description="Uploads that are unjudged, being confirmed, held, or frozen")


class Standing(Frozen):
    rank: int | None = Field(description="Null if the team is disqualified")
    is_tied: bool = False
    team: str
    members: list[str]
    solved: int
    score: float = Field(description="The geometric mean of its speedups")
    low: float = Field(description="With `high`, the score's interval")
    high: float
    cells: list[Cell]
    disqualified: str | None = Field(description="The reason")


class Column(Frozen):
    problem: str
    title: str
    baseline_us: float | None = Field(description="The median of the reference's times beside the teams' bests")


class Standings(Frozen):
    contest: str
    device: str | None
    frozen_at: datetime | None = Field(description="Uploads from then on are left out")
    is_final: bool
    columns: list[Column]
    rows: list[Standing]
    total: int = Field(default=0, description="The number of teams, of which `rows` may be a page")


class Closing(Frozen):
    """What stands between a contest and its final results."""

    is_final: bool
    unjudged: int = Field(description="Uploads that count and have no result yet, or whose time is being confirmed")
    held: int = Field(description="Times that wait for an organizer's review")
    measuring: int = Field(description="Leaders' solutions that have yet to be measured again")
    proposals: int = Field(default=0, description="That are undecided. They do not hold final results back")
