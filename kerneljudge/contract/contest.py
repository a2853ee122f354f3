"""Contests, their teams and their standings."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from kerneljudge.contract.base import Frozen, Line, Moment, Prose, Worded
from kerneljudge.contract.phrases import Phrase
from kerneljudge.contract.problem import ProblemSlugs, Slug

Points = Annotated[float, Field(ge=0, le=1e6)]
Rubric = Annotated[dict[Line, Points], Field(max_length=20)]  # by the criterion's name

NO_DEADLINE = datetime(3000, 1, 1, tzinfo=UTC)  # later than any `Moment`
GPUCODEFORCES_RUBRIC: dict[str, float] = {
    Phrase("Ground-truth generator"): 2.0,
    Phrase("Time"): 5.0,
    Phrase("Throughput"): 4.0,
    Phrase("Bandwidth"): 3.0,
}


class Scoring(StrEnum):
    SPEEDUP = "speedup"  # by the geometric mean of the speedups
    SOLVED = "solved"  # by the number accepted, and then by that mean
    POINTS = "points"  # by the sum of the problems' points, and then by that mean
    CONTRIBUTIONS = "contributions"  # by accepted proposals, then their rubric points, and then their prompts' bonus


class Audience(StrEnum):
    EVERYONE = "everyone"  # whom the contest admits
    ENTRANTS = "entrants"
    ORGANIZERS = "organizers"


class Stage(StrEnum):
    UPCOMING = "upcoming"
    RUNNING = "running"
    FROZEN = "frozen"  # running, with later uploads left out of the standings
    ENDED = "ended"
    FINAL = "final"


class Threshold(Frozen):
    model_config = ConfigDict(extra="forbid")

    speedup: float = Field(ge=0.001, le=1e6)
    points: Points = Field(description="For a solution with at least that speedup")


class Terms(Frozen):
    """How one problem counts in a contest."""

    model_config = ConfigDict(extra="forbid")

    weight: float = Field(default=1, ge=0.001, le=1000, description="In the mean speedup. It multiplies the points too")
    points: Points = Field(default=100, description="For a solution that reaches no threshold")
    thresholds: tuple[Threshold, ...] = Field(default=(), max_length=20, description="The highest one reached counts")
    ends_at: Moment | None = Field(default=None, description="The problem's own deadline. By default the contest's")

    @field_validator("thresholds")
    @classmethod
    def _by_speedup(cls, thresholds: tuple[Threshold, ...]) -> tuple[Threshold, ...]:
        return tuple(sorted(thresholds, key=lambda each: each.speedup))

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if len({each.speedup for each in self.thresholds}) < len(self.thresholds):
            raise ValueError(Phrase("Two thresholds have the same speedup"))
        steps = [self.points, *(each.points for each in self.thresholds)]
        if steps != sorted(steps):
            raise ValueError(Phrase("A faster solution must not get fewer points than a slower one"))
        return self


class Rules(Frozen):
    """What an organizer settles about a contest."""

    model_config = ConfigDict(extra="forbid")

    title: Line
    description: Prose = Field(default="", description="Markdown. Anyone can read it")
    starts_at: Moment
    ends_at: Moment | None = Field(description="An upload counts if it has arrived before this. Null for no deadline")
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
    terms: dict[Slug, Terms] = Field(default={}, description="Of the problems that do not have the default ones")
    max_ranked_uploads: int | None = Field(default=None, ge=1, le=10_000, description="For each team and problem")
    standings_for: Audience = Field(default=Audience.EVERYONE, description="Organizers always see them")
    rubric: Rubric = Field(
        default=GPUCODEFORCES_RUBRIC,
        validate_default=True,
        description="The most points of a contribution, by criterion",
    )

    @field_validator("terms")
    @classmethod
    def _without_defaults(cls, terms: dict[str, Terms]) -> dict[str, Terms]:
        return {slug: each for slug, each in terms.items() if each != Terms()}

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        ends_at = self.ends_at or NO_DEADLINE
        if ends_at <= self.starts_at:
            raise ValueError(Phrase("The deadline must come after the start"))
        if self.freezes_at and not self.starts_at <= self.freezes_at < ends_at:
            raise ValueError(Phrase("The freeze must come between the start and the deadline"))
        if len(set(self.problems)) < len(self.problems):
            raise ValueError(Phrase("A problem is listed twice"))
        if not self.terms.keys() <= set(self.problems):
            raise ValueError(Phrase("There are terms for a problem that is not listed"))
        if any(each.ends_at and not self.starts_at < each.ends_at <= ends_at for each in self.terms.values()):
            raise ValueError(Phrase("A problem's deadline must come between the contest's start and its deadline"))
        if self.scoring is Scoring.CONTRIBUTIONS and not self.takes_proposals:
            raise ValueError(Phrase("A contest that ranks by contributions must take proposals"))
        return self

    def terms_of(self, slug: str) -> Terms:
        return self.terms.get(slug) or Terms()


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
    may_enter: bool = Field(description="Whether the caller may see its problems and announcements")
    may_see_standings: bool = True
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
    points: float | None = Field(default=None, description="With its weight, in a contest that ranks by points")
    pending: int = Field(default=0, description="Uploads that are unjudged, being confirmed, held, or frozen")


class Contributions(Frozen):
    """A team's proposals that count, in the order of what decides its rank."""

    accepted: int = 0
    rubric_points: float = 0
    prompt_bonus: float = 0
    pending: int = Field(default=0, description="Proposals that are undecided, or frozen")


class Standing(Frozen):
    rank: int | None = Field(description="Null if the team is disqualified")
    is_tied: bool = False
    team: str
    members: list[str]
    solved: int
    score: float = Field(description="The weighted geometric mean of its speedups, or its accepted contributions")
    low: float = Field(description="With `high`, the score's interval")
    high: float
    cells: list[Cell]
    points: float | None = Field(default=None, description="In a contest that ranks by points")
    contributions: Contributions | None = Field(default=None, description="In a contest that ranks by them")
    roster_ids: list[str] | None = Field(
        default=None, description="One for each member, if it has a roster. For organizers"
    )
    disqualified: str | None = Field(description="The reason")


class Column(Frozen):
    problem: str
    title: Worded
    baseline_us: float | None = Field(description="The median of the reference's times beside the teams' bests")
    weight: float = 1


class Standings(Frozen):
    contest: str
    scoring: Scoring = Scoring.SPEEDUP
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
