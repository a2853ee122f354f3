"""A problem as its author holds it, with its solutions, and what checking it found."""

import re
from enum import StrEnum
from typing import Literal

from pydantic import Field, computed_field

from kerneljudge.contract.base import Frozen, Text, Worded
from kerneljudge.contract.messages import Explained
from kerneljudge.contract.problem import Problem
from kerneljudge.contract.result import Environment, Verdict
from kerneljudge.contract.signature import Signature


class ProblemError(ValueError):
    """The problem cannot be found or read."""


class Solution(Frozen):
    path: str = Field(description="In the problem's folder")
    verdict: Verdict = Field(description="The one that it must get")
    source: str

    def setting(self, name: Literal["entry", "device"]) -> str | None:
        """From a line such as `# entry: forward`."""
        return found[1] if (found := re.search(rf"^# {name}: *(\S+) *$", self.source, re.MULTILINE)) else None


class Package(Frozen):
    problem: Problem
    solutions: tuple[Solution, ...] = Field(default=(), description="Private, unlike the starters")
    pictures: dict[str, str] = Field(default={}, description="Those that the statement shows, by path, in base64")

    @property
    def examples(self) -> list[Solution]:
        """Every file with a known verdict. A starter must be right."""
        starters = [
            Solution(path=f"starters/{name}", verdict=Verdict.ACCEPTED, source=source)
            for name, source in self.problem.starters.items()
        ]
        return [*starters, *self.solutions]


class RemarkKind(StrEnum):
    CRASHES = "crashes"
    RANDOM = "random"
    IGNORES_INPUT = "ignores_input"
    ZERO = "zero"
    NOISE = "noise"
    TRIVIAL = "trivial"
    VERDICT = "verdict"
    HALF_PRECISION = "half_precision"
    TOO_SHORT = "too_short"
    STATEMENT = "statement"
    NOTE = "note"


class Remark(Frozen):
    kind: RemarkKind
    message: Text
    case: str | None = None


class Trial(Explained):
    """One starter or solution, judged."""

    path: str
    expected: Verdict
    verdict: Verdict
    message: Worded
    is_skipped: bool = Field(description="This judge cannot run it")
    speedup: float | None = None


class CheckReport(Frozen):
    problem: str
    problem_version: str
    environment: Environment | None = None
    flaws: tuple[Remark, ...] = ()
    warnings: tuple[Remark, ...] = ()
    families: dict[str, tuple[str, ...]] = Field(default={}, description="Of varied inputs, that each case gets")
    signature: Signature | None = Field(default=None, description="For a bare CUDA or C++ file")
    trials: tuple[Trial, ...] = ()
    judge_error: Text | None = Field(default=None, description="Why the check could not be finished")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return not (self.flaws or self.judge_error)
