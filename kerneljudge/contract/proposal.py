"""A problem that a contestant proposes."""

from datetime import datetime
from enum import StrEnum
from pathlib import PurePath
from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field, SkipValidation

from kerneljudge.contract.base import Frozen, Line, Matching, Prose
from kerneljudge.contract.contest import Points, Rubric
from kerneljudge.contract.package import CheckReport
from kerneljudge.contract.problem import Slug
from kerneljudge.contract.submission import decode_source

MAX_PROPOSAL_BYTES = 3 << 20

Source = Annotated[str, AfterValidator(decode_source)]


def module_name(reference: PurePath) -> str | None:
    """By which a solution that lay beside this file would import it."""
    return reference.stem if reference.stem.isidentifier() else None


class ProposalState(StrEnum):
    CHECKING = "checking"
    FLAWED = "flawed"  # it failed its check
    WAITING = "waiting"  # for an organizer
    ACCEPTED = "accepted"
    DECLINED = "declined"


class Draft(Frozen):
    """What its author sends."""

    model_config = ConfigDict(extra="forbid")

    title: Line
    statement: Prose = Field(default="", description="Markdown")
    reference: Source = Field(description="Defines Model and get_inputs")
    solution: Source = Field(description="Defines ModelNew")
    prompt: Prose = Field(default="", description="That produced the solution")
    mode: Literal["as_constructed", "eval"] = "as_constructed"
    reference_module: Annotated[str, Matching(r"^\w{1,100}$", "a module's name")] | None = Field(
        default=None, description="A name by which the solution imports the reference"
    )
    contest: Slug | None = Field(default=None, description="One that takes proposals, and that the author is in")


class Marks(Frozen):
    """What a reviewer gives a proposal to a contest."""

    model_config = ConfigDict(extra="forbid")

    counts: bool = Field(default=True, description="In its contest: as a contribution, or else as one of its problems")
    rubric: Rubric = Field(default={}, description="Points by the criteria of the contest's rubric. One left out is 0")
    prompt_bonus: Points = 0


class Decision(Marks):
    accept: bool
    comment: Prose = Field(default="", description="For its author. Declining needs one")
    slug: Slug | None = Field(default=None, description="Of the new problem. By default it is made of the title")


class FlagKind(StrEnum):
    REPEATS = "repeats"  # its reference computes what a known one does
    NO_FASTER = "no_faster"
    NOT_RUN = "not_run"  # its solution was not timed


class Flag(Frozen):
    """Something for the reviewer to look at. It decides nothing."""

    kind: FlagKind
    message: SkipValidation[str]  # Validating would turn a phrase, which the site translates, into plain text.
    problem: str | None = Field(default=None, description="The slug of the problem that it repeats")
    proposal: int | None = Field(default=None, description="The id of the proposal that it repeats")


class ProposalSummary(Frozen):
    id: int
    title: str
    author: str
    contest: str | None
    state: ProposalState
    comment: str
    problem: str | None = Field(description="Its slug, once it is accepted")
    proposed_at: datetime


class ProposalStatus(ProposalSummary):
    draft: Draft
    report: CheckReport | None
    marks: Marks | None = Field(
        default=None, description="Once it is accepted in a contest that ranks by contributions"
    )
    revision: int = Field(default=0, description="Rises with each change to its marks")
    flags: list[Flag] = Field(default=[], description="For organizers")
