"""A problem: its manifest (`problem.toml`), statement and reference."""

import hashlib
import json
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, JsonValue, field_validator

from kerneljudge.contract.base import DeviceKind, Frozen

Slug = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$", max_length=100)]


class _Authored(Frozen):
    """Written by hand, so an unknown key is most likely a typing mistake."""

    model_config = ConfigDict(extra="forbid")


class Precision(StrEnum):
    """The coarsest arithmetic that a solution may use."""

    FP32 = "fp32"
    TF32 = "tf32"
    FP16 = "fp16"
    BF16 = "bf16"


class Limits(_Authored):
    build_s: float = Field(default=600, gt=0, description="All compiling for one judgement, Triton's included")
    run_s: float = Field(default=60, gt=0, description="The submission's own time in one case, compiling aside")
    memory_mib: int = Field(default=8192, ge=256, description="Host memory of all the submission's processes")


class Case(_Authored):
    """One size of the problem: values for the reference's module-level constants, on each kind of device."""

    name: Slug
    gpu: dict[str, JsonValue] = {}
    cpu: dict[str, JsonValue] = {}

    def sizes(self, device: DeviceKind) -> dict[str, JsonValue]:
        return self.gpu if device is DeviceKind.CUDA else self.cpu


class Manifest(_Authored):
    format: Literal[1] = 1
    title: str = Field(min_length=1, max_length=200)
    tags: tuple[str, ...] = ()
    precision: Precision = Precision.FP32
    mode: Literal["as_constructed", "train", "eval"] = "as_constructed"
    limits: Limits = Limits()
    cases: tuple[Case, ...] = Field(default=(Case(name="default"),), min_length=1)

    @field_validator("cases")
    @classmethod
    def _names_differ(cls, cases: tuple[Case, ...]) -> tuple[Case, ...]:
        if len({case.name for case in cases}) < len(cases):
            raise ValueError("two cases have the same name")
        return cases


class Problem(Frozen):
    """Everything needed to show and to judge a problem, with no tie to the folder that it came from."""

    slug: Slug
    manifest: Manifest
    reference: str
    statement: str = ""
    starters: dict[str, str] = {}

    @property
    def version(self) -> str:
        """A digest of what decides a verdict, so that rewording a statement does not start a new leaderboard."""
        # Defaults are left out: a release that adds a setting must not change the version of every stored problem.
        rules = self.manifest.model_dump(mode="json", exclude={"title", "tags"}, exclude_defaults=True)
        return hashlib.sha256(json.dumps([rules, self.reference], sort_keys=True).encode()).hexdigest()[:16]
