"""Many submissions at once, and how they fared together."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from kerneljudge.contract.base import Frozen
from kerneljudge.contract.problem import Limits, Manifest, Precision, Problem, bare_problem
from kerneljudge.contract.result import Result, Verdict
from kerneljudge.contract.submission import (
    MAX_FILES,
    Mode,
    Submission,
    SubmissionFormat,
    UnusableSubmission,
    check_entry,
    decode_source,
)

MAX_CHUNK_BYTES, MAX_CHUNK_ITEMS = 16 << 20, 200  # of one request
THRESHOLDS = (0, 0.5, 0.8, 1, 1.5, 2)
NO_RIGHT_TO_REFERENCES = "Sending references is a right that an organizer must grant you."
RULES = ("manifest", "precision", "limits", "needs_custom_kernel")  # An item with a `reference` may set these.
_NAME = r"^[^\x00-\x1f\x7f]*$"


class Item(Frozen):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(
        min_length=1, max_length=200, description="Unique in its batch", json_schema_extra={"pattern": _NAME}
    )
    source: str
    problem: str | None = Field(default=None, max_length=4096, description="A stored problem's slug")
    reference: str | None = Field(default=None, description="Or a reference in KernelBench's form. It is never ranked")
    format: SubmissionFormat = Field(default=SubmissionFormat.PYTHON, description="Of `source`")
    other_files: dict[str, str] = Field(default={}, max_length=MAX_FILES, description="Texts, by their paths")
    entry: str | None = None
    mode: Mode = Mode.RANKED
    manifest: Manifest | None = Field(default=None, description="For `reference`. The next three change it")
    precision: Precision | None = Field(default=None, description="`fp16` and `bf16` also cast inputs and weights")
    limits: dict[str, float] | None = Field(default=None, description="Any of `build_s`, `run_s` and `memory_mib`")
    needs_custom_kernel: bool | None = None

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

    @field_validator("other_files")
    @classmethod
    def _are_sources(cls, files: dict[str, str]) -> dict[str, str]:
        return {path: decode_source(text, may_be_empty=True) for path, text in files.items()}

    @field_validator("entry")
    @classmethod
    def _is_a_name(cls, entry: str | None) -> str | None:
        return None if entry is None else check_entry(entry)

    @field_validator("limits")
    @classmethod
    def _are_limits(cls, limits: dict[str, float] | None) -> dict[str, float] | None:
        Limits.model_validate(limits or {})
        return limits

    @property
    def code(self) -> Submission:
        return Submission.of(self.source, self.format, self.other_files, self.entry)

    @property
    def own_problem(self) -> Problem | None:
        """That of its `reference`, with its rules."""
        if self.reference is None:
            return None
        problem = bare_problem("inline", self.reference)
        manifest = self.manifest or problem.manifest
        changes: dict[str, object] = {}
        if self.precision:
            is_half = self.precision in (Precision.FP16, Precision.BF16)
            changes |= {"precision": self.precision, "cast": self.precision.value if is_half else None}
        if self.limits:
            changes["limits"] = Limits.model_validate(dict(manifest.limits) | self.limits)
        if self.needs_custom_kernel is not None:
            changes["needs_custom_kernel"] = self.needs_custom_kernel
        return problem.model_copy(update={"manifest": manifest.model_copy(update=changes)})

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json(exclude_defaults=True).encode()).hexdigest()[:16]

    @model_validator(mode="after")
    def _has_one_problem(self) -> Self:
        if (self.problem is None) == (self.reference is None):
            raise ValueError("give either `problem` or `reference`")
        if self.problem is not None and (rule := next((n for n in RULES if getattr(self, n) is not None), None)):
            raise ValueError(f"`{rule}` is for an item with a `reference`, since a problem has its own rules")
        return self

    @model_validator(mode="after")
    def _is_one_submission(self) -> Self:
        Submission.of(self.source, self.format, self.other_files, self.entry)
        return self


def unusable(error: UnusableSubmission, problem: str, mode: Mode) -> Result:
    return Result(verdict=Verdict.INVALID, message=str(error), problem=problem, problem_version="", mode=mode)


class ItemResult(Frozen):
    """One line of a batch's results."""

    name: str
    result: Result
    submission_id: str | None = None
    cleared: bool = Field(default=False, description="An organizer had cleared its held time when this was read")
    digest: str | None = Field(default=None, description="Of the item, in a results file, to tell when it has changed")
    cursor: int = Field(default=0, description="Pass the last one as `after`, for the lines that came later")


class ItemOutcome(NamedTuple):
    """What `fast_p` needs of one result."""

    verdict: Verdict
    speedup: float | None = None
    is_held: bool = False
    is_disturbed: bool = False

    @classmethod
    def of(cls, line: ItemResult) -> Self:
        result = line.result
        return cls(result.verdict, result.speedup, bool(result.held) and not line.cleared, result.is_disturbed)


class Score(Frozen):
    judged: int = Field(description="How many have a result other than `judge_error` and `unsupported`")
    judge_errors: int = Field(description="Left out of every `fast_p`")
    unsupported: int = Field(default=0, description="Left out of every `fast_p`")
    held: int = Field(default=0, description="Accepted with a held time that is not cleared, and left out for p > 0")
    disturbed: int = Field(default=0, description="Accepted with a time that stayed disturbed, and left out for p > 0")
    verdicts: dict[Verdict, int]
    fast_p: dict[str, float] = Field(
        description="The part of `judged` that is accepted and over p times as fast, less those left out for p > 0"
    )

    @classmethod
    def of(cls, outcomes: Iterable[ItemOutcome] | Mapping[ItemOutcome, int]) -> Self:
        """Takes the outcomes, or how many there are of each. An accepted file with no time is fast for p = 0 alone."""
        counts = +Counter(outcomes)
        verdicts: Counter[Verdict] = Counter()
        for each, count in counts.items():
            verdicts[each.verdict] += count
        # These two verdicts say nothing about the kernel, so they count neither for it nor against it.
        left_out = (Verdict.JUDGE_ERROR, Verdict.UNSUPPORTED)
        judged = {each: count for each, count in counts.items() if each.verdict not in left_out}
        trusted = {each: count for each, count in judged.items() if not (each.is_held or each.is_disturbed)}
        return cls(
            judged=sum(judged.values()),
            judge_errors=verdicts[Verdict.JUDGE_ERROR],
            unsupported=verdicts[Verdict.UNSUPPORTED],
            held=sum(count for each, count in judged.items() if each.is_held and not each.is_disturbed),
            disturbed=sum(count for each, count in judged.items() if each.is_disturbed),
            verdicts=dict(sorted(verdicts.items())),
            fast_p={f"{p:g}": _fast_share(trusted if p > 0 else judged, p) for p in THRESHOLDS},
        )


def _fast_share(counts: Mapping[ItemOutcome, int], p: float) -> float:
    accepted = ((each, count) for each, count in counts.items() if each.verdict is Verdict.ACCEPTED)
    fast = sum(count for each, count in accepted if p == 0 or (each.speedup or 0) > p)
    return fast / max(sum(counts.values()), 1)


class BatchStatus(Frozen):
    id: str
    total: int
    unfinished: int
    disturbed: int = Field(default=0, description="Of the unfinished, those to be judged again after a disturbed time")
    cancelled: int
    score: Score


class PastBatch(BatchStatus):
    key: str
    first_item: str | None = Field(description="The name of the first item that was added")
    started_at: datetime | None = Field(description="When that was")
