"""Many submissions at once, and how they fared together."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable
from typing import Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from kerneljudge.contract.base import Frozen
from kerneljudge.contract.result import Result, Verdict
from kerneljudge.contract.submission import Mode, check_entry, decode_source

MAX_CHUNK_BYTES, MAX_CHUNK_ITEMS = 16 << 20, 200  # of one request
THRESHOLDS = (0, 0.5, 0.8, 1, 1.5, 2)
_NAME = r"^[^\x00-\x1f\x7f]*$"


class Item(Frozen):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(
        min_length=1, max_length=200, description="Unique in its batch", json_schema_extra={"pattern": _NAME}
    )
    source: str
    problem: str | None = Field(default=None, max_length=4096, description="A stored problem's slug")
    reference: str | None = Field(default=None, description="Or a reference in KernelBench's form. It is never ranked")
    entry: str | None = None
    mode: Mode = Mode.RANKED

    @field_validator("name")
    @classmethod
    def _is_one_line(cls, name: str) -> str:
        if not re.fullmatch(_NAME, name):
            raise ValueError("It may not hold a line break, a tab or another control character")
        return name

    @field_validator("source", "reference")
    @classmethod
    def _is_a_source(cls, text: str | None) -> str | None:
        return None if text is None else decode_source(text)

    @field_validator("entry")
    @classmethod
    def _is_a_name(cls, entry: str | None) -> str | None:
        return None if entry is None else check_entry(entry)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json(exclude_defaults=True).encode()).hexdigest()[:16]

    @model_validator(mode="after")
    def _has_one_problem(self) -> Self:
        if (self.problem is None) == (self.reference is None):
            raise ValueError("give either `problem` or `reference`")
        return self


class ItemResult(Frozen):
    """One line of a batch's results."""

    name: str
    result: Result
    submission_id: str | None = None
    digest: str | None = Field(default=None, description="Of the item, in a results file, to tell when it has changed")
    cursor: int = Field(default=0, description="Pass the last one as `after`, for the lines that came later")


class Score(Frozen):
    judged: int = Field(description="Judge errors aside")
    judge_errors: int
    verdicts: dict[Verdict, int]
    fast_p: dict[str, float] = Field(description="The part of `judged` that is accepted and over p times as fast")

    @classmethod
    def of(cls, outcomes: Iterable[tuple[Verdict, float | None]]) -> Self:
        """From verdicts and speedups. An accepted file that was not timed counts for p = 0 alone."""
        listed = list(outcomes)
        verdicts = Counter(verdict for verdict, _ in listed)
        judged = len(listed) - verdicts[Verdict.JUDGE_ERROR]
        speedups = [speedup or 0 for verdict, speedup in listed if verdict is Verdict.ACCEPTED]
        fast_p = {f"{p:g}": sum(each > p or not p for each in speedups) / max(judged, 1) for p in THRESHOLDS}
        return cls(judged=judged, judge_errors=verdicts[Verdict.JUDGE_ERROR], verdicts=dict(verdicts), fast_p=fast_p)


class BatchStatus(Frozen):
    id: str
    total: int
    unfinished: int
    cancelled: int
    score: Score
