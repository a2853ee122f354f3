"""A problem: its manifest (`problem.toml`), statement and reference."""

import ast
import hashlib
import json
import re
import secrets
from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, JsonValue, field_validator, model_validator

from kerneljudge.contract.base import DeviceKind, Frozen, Matching
from kerneljudge.contract.phrases import Phrase, closest_tag
from kerneljudge.contract.submission import check_entry

# Languages of three letters are left out, or statement.old.md and statement.bak.md would be published.
LANGUAGE_TAG = r"[a-z]{2}(?:-[a-z0-9]{2,4}){0,2}"
_TITLE = re.compile(r"#[ \t]+(\S.{0,199})(?:\n|\Z)")
_SLUG_WORDS = Phrase("English letters, digits, _ and -, and start with a letter or a digit")
Slug = Annotated[str, Field(max_length=100), Matching(r"^[A-Za-z0-9][A-Za-z0-9_-]*$", _SLUG_WORDS)]
ProblemSlugs = Annotated[tuple[Slug, ...], Field(max_length=1000)]
_ARITHMETIC = (ast.Expression, ast.BinOp, ast.UnaryOp, ast.operator, ast.USub, ast.Name, ast.Load, ast.Constant)
_MAX_CASES = 200
_NOT_RULES = {"title", "tags", "difficulty", "operations", "bytes", "torch_compile"}


def _arithmetic(formula: str) -> str:
    try:
        if all(isinstance(node, _ARITHMETIC) for node in ast.walk(ast.parse(formula, mode="eval"))):
            return formula
    except (SyntaxError, ValueError):
        pass
    raise ValueError('must be a number, or arithmetic on the reference\'s sizes, such as "2 * M * N * K"')


Count = Annotated[
    str,
    Field(max_length=200),
    BeforeValidator(lambda given: str(given) if type(given) in (int, float) else given),
    AfterValidator(_arithmetic),
]


class _Authored(Frozen):
    """Written by hand, so an unknown key is most likely a typing mistake."""

    model_config = ConfigDict(extra="forbid")


class Precision(StrEnum):
    """The coarsest arithmetic that a solution may use."""

    FP32 = "fp32"
    TF32 = "tf32"
    FP16 = "fp16"
    BF16 = "bf16"
    PYTORCH = "pytorch"  # whatever PyTorch does by default: float32, but TF32 in cuDNN


class Family(StrEnum):
    """A way in which some of a judgement's calls differ from those that the reference's own code would give."""

    SIGNS = "signs"
    NEGATIVE = "negative"
    WIDE = "wide"
    OUTLIERS = "outliers"
    HUGE = "huge"
    WEIGHTS = "weights"


class Limits(_Authored):
    build_s: float = Field(default=600, gt=0, description="All compiling for one judgement, torch.compile's included")
    run_s: float = Field(default=60, gt=0, description="The submission's own time in one case, compiling aside")
    # A model is made on the host, and KernelBench's largest has 8 GiB of weights.
    memory_mib: int = Field(default=16384, ge=256, description="Host memory of all the submission's processes")


class Measure(_Authored):
    """One way of comparing an output. Its limit is max(`rate` × the reference's own error, `floor`)."""

    name: Literal["diff1", "diff2", "diff3", "diff3_2", "worst", "allclose", "flips", "exact"]
    output: str | None = Field(
        default=None, description="Such as `output[1]`; by default, those with none of their own"
    )
    limit: float | None = Field(default=None, ge=0, description="A fixed limit, in place of the derived one")
    rate: float = Field(default=10, ge=1)
    floor: float | None = Field(default=None, ge=0, description="By default, that of the problem's precision")
    rtol: float = Field(default=1e-5, ge=0, description="For allclose")
    atol: float = Field(default=1e-8, ge=0, description="For allclose")

    @model_validator(mode="after")
    def _settings_apply(self) -> Self:
        changed = self.model_dump(exclude_defaults=True).keys() - {"name", "output"}
        derived = {"limit"} if self.limit is not None else {"rate", "floor"}
        if unused := changed - {"exact": set(), "allclose": {"rtol", "atol"}}.get(self.name, derived):
            raise ValueError(f"{min(unused)} would have no effect on this {self.name}")
        return self


class SizeRange(_Authored):
    """The whole numbers from `min` up to `max`, in steps of `step`."""

    min: int = Field(ge=0, lt=1 << 62)
    max: int = Field(ge=0, lt=1 << 62)
    step: int = Field(default=1, ge=1)

    @property
    def values(self) -> range:
        return range(self.min, self.max + 1, self.step)

    @model_validator(mode="after")
    def _is_not_empty(self) -> Self:
        if self.min > self.max:
            raise ValueError("min is above max")
        return self


class Case(_Authored):
    """One size of the problem: values for the reference's module-level constants, on each kind of device."""

    name: Slug
    hidden: bool = Field(default=False, description="Only organizers see its sizes, and what a run on it gave")
    timed: bool = Field(default=True, description="If not, it is checked and does not count towards the time")
    measures: tuple[Measure, ...] = Field(default=(), description="In place of the manifest's")
    gpu: dict[str, JsonValue] = {}
    cpu: dict[str, JsonValue] = {}
    gpu_ranges: dict[str, SizeRange] = Field(default={}, description="Sizes that each judgement draws afresh")
    cpu_ranges: dict[str, SizeRange] = {}

    def ranges(self, device: DeviceKind) -> dict[str, SizeRange]:
        return self.gpu_ranges if device is DeviceKind.CUDA else self.cpu_ranges

    def sizes(self, device: DeviceKind) -> dict[str, JsonValue]:
        """Each call draws those that have ranges afresh."""
        drawn = {name: secrets.choice(each.values) for name, each in self.ranges(device).items()}
        return (self.gpu if device is DeviceKind.CUDA else self.cpu) | drawn

    def extremes(self) -> list["Case"]:
        """Returns the case at the least and at the greatest sizes of its ranges, or with no ranges itself alone."""

        def at(end: int) -> Case:
            gpu = self.gpu | {name: each.values[end] for name, each in self.gpu_ranges.items()}
            cpu = self.cpu | {name: each.values[end] for name, each in self.cpu_ranges.items()}
            return self.model_copy(update={"gpu": gpu, "cpu": cpu, "gpu_ranges": {}, "cpu_ranges": {}})

        return [at(0), at(-1)] if self.gpu_ranges or self.cpu_ranges else [self]

    @model_validator(mode="after")
    def _ranges_are_usable(self) -> Self:
        if self.timed and (self.gpu_ranges or self.cpu_ranges):
            raise ValueError("times at different sizes do not compare, so a case with ranges needs timed = false")
        if twice := (self.gpu.keys() & self.gpu_ranges.keys()) | (self.cpu.keys() & self.cpu_ranges.keys()):
            raise ValueError(f"{min(twice)} has both a value and a range")
        return self


class Manifest(_Authored):
    format: Literal[1] = 1
    title: str = Field(min_length=1, max_length=200)
    tags: tuple[Annotated[str, Field(min_length=1, max_length=50)], ...] = Field(default=(), max_length=20)
    difficulty: Literal["easy", "medium", "hard"] | None = None
    precision: Precision = Precision.FP32
    cast: Literal["fp16", "bf16"] | None = Field(
        default=None, description="The type that floating inputs, and both models' weights, are cast to"
    )
    mode: Literal["as_constructed", "train", "eval"] = "as_constructed"
    measures: tuple[Measure, ...] = ()
    own_check: bool = Field(default=False, description="The reference's `check` says what to compare")
    backward: bool = Field(default=False, description="Gradients are checked too, and the backward pass is timed")
    families: tuple[Family, ...] = Field(default=tuple(Family), max_length=20, description="How inputs are varied")
    generators: tuple[Annotated[str, Field(max_length=100), Matching(r"^\w+$", "a function's name")], ...] = Field(
        default=(), max_length=20, description="More functions of the reference that are like `get_inputs`"
    )
    needs_custom_kernel: bool = False
    entry: Annotated[str, AfterValidator(check_entry)] | None = Field(
        default=None, description="The class or function that a Python submission defines, in place of ModelNew"
    )
    adapter: Annotated[str, AfterValidator(check_entry)] | None = Field(
        default=None, description="A function of the reference that makes the entry of a module that has none"
    )
    reference_modules: tuple[Annotated[str, Matching(r"^\w+$", "a module's name")], ...] = Field(
        default=(), description="More names by which a submission may import the reference"
    )
    operations: Count | None = Field(default=None, description="Floating-point operations in one call")
    bytes: Count | None = Field(default=None, description="Moved in one call; by default, the inputs and outputs")
    torch_compile: bool = Field(default=True, description="Whether times are also set against torch.compile's")
    limits: Limits = Limits()
    cases: tuple[Case, ...] = (Case(name="default"),)

    @field_validator("cases")
    @classmethod
    def _cases_are_usable(cls, cases: tuple[Case, ...]) -> tuple[Case, ...]:
        faults = {
            "there is no case": not cases,
            f"there are more than {_MAX_CASES} cases": len(cases) > _MAX_CASES,
            "two cases have the same name": len({case.name for case in cases}) < len(cases),
            "every case is hidden, so no contestant could be told what went wrong": cases
            and all(case.hidden for case in cases),
            "no case is timed, so nothing could be ranked": cases and not any(case.timed for case in cases),
        }
        if any(faults.values()):
            raise ValueError("; ".join(fault for fault, holds in faults.items() if holds))
        return cases

    @field_validator("generators")
    @classmethod
    def _generators_are_not_families(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if taken := set(names) & set(Family):
            raise ValueError(f"{min(taken)} is the name of a family, so give the function another")
        return names

    def measures_of(self, output: str) -> tuple[Measure, ...]:
        """Those that the manifest gives it, which may be none."""
        own, general = (tuple(each for each in self.measures if each.output == name) for name in (output, None))
        return own or general


class Translation(Frozen):
    """A statement in another language."""

    title: str | None = None
    statement: str

    @classmethod
    def of(cls, text: str) -> Self:
        """A heading on the first line is the title."""
        if heading := _TITLE.match(text.lstrip()):
            return cls(title=heading[1].strip(), statement=heading.string[heading.end() :].lstrip("\n"))
        return cls(statement=text)

    @property
    def text(self) -> str:
        """As it stands in a file."""
        return f"# {self.title}\n\n{self.statement}" if self.title else self.statement


class Problem(Frozen):
    """Everything needed to show and to judge a problem, with no tie to the folder that it came from."""

    slug: Slug
    manifest: Manifest
    reference: str
    statement: str = ""
    translations: dict[str, Translation] = Field(default={}, description="By language tag, in lower case")
    starters: dict[str, str] = {}

    @property
    def statements(self) -> list[str]:
        """In every language."""
        return [self.statement, *(each.statement for each in self.translations.values())]

    def statement_text(self, tag: str) -> str:
        """Returns the file of that translation, which may be empty. With no tag, that of `statement`."""
        return self.translations.get(tag, Translation(statement="")).text if tag else self.statement

    def with_statement(self, tag: str, text: str) -> Self:
        """The reverse of `statement_text`. A blank translation is removed."""
        if not tag:
            return self.model_copy(update={"statement": text})
        translations = {**self.translations, tag: Translation.of(text)}
        if not text.strip():
            del translations[tag]
        return self.model_copy(update={"translations": translations})

    def language_for(self, language: str) -> str | None:
        """Returns the tag of the translation that its readers get, or None if they get `statement`."""
        only = None if self.statement else min(self.translations, default=None)
        return closest_tag(language, self.translations) or only

    @property
    def version(self) -> str:
        """A digest of what decides a verdict, so that rewording a statement does not start a new leaderboard."""
        # Defaults are left out: a release that adds a setting must not change the version of every stored problem.
        rules = self.manifest.model_dump(mode="json", exclude=_NOT_RULES, exclude_defaults=True)
        return hashlib.sha256(json.dumps([rules, self.reference], sort_keys=True).encode()).hexdigest()[:16]

    def without_hidden_cases(self) -> Self:
        """As contestants see it. Its `version` is not the whole problem's."""
        cases = tuple(case for case in self.manifest.cases if not case.hidden)
        return self.model_copy(update={"manifest": self.manifest.model_copy(update={"cases": cases})})


def bare_problem(slug: str, reference: str) -> Problem:
    """A reference alone is often judged only once, and torch.compile would take far longer than the judgement."""
    manifest = Manifest(title=slug, precision=Precision.PYTORCH, torch_compile=False)
    return Problem(slug=slug, manifest=manifest, reference=reference)
