"""The result of one judgement, the same in the CLI, the API and Python."""

from enum import StrEnum
from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, computed_field, model_validator

from kerneljudge.contract.base import DeviceKind, Frozen, Text, Worded
from kerneljudge.contract.counters import KernelCounters
from kerneljudge.contract.messages import Coded, Warned, coded_of, rejoined, without_line
from kerneljudge.contract.phrases import Phrase
from kerneljudge.contract.problem import Precision
from kerneljudge.contract.sizes import Sizes
from kerneljudge.contract.submission import Mode


class Verdict(StrEnum):
    ACCEPTED = "accepted"
    WRONG_ANSWER = "wrong_answer"
    COMPILE_ERROR = "compile_error"
    RUNTIME_ERROR = "runtime_error"
    TIME_LIMIT = "time_limit"
    MEMORY_LIMIT = "memory_limit"
    INVALID = "invalid"  # not a usable submission, or against the problem's rules
    UNSUPPORTED = "unsupported"  # needs a device or package that this judge lacks
    JUDGE_ERROR = "judge_error"  # a fault of the judge or of the problem, never the contestant's


class Phase(StrEnum):
    """What a judgement is busy with."""

    STARTING = "starting"
    SETTING_UP = "setting_up"  # once for a toolchain
    BUILDING = "building"
    WAITING = "waiting"  # for the device
    PREPARING = "preparing"  # the oracle and the limits
    BASELINE = "baseline"
    CHECKING = "checking"
    TIMING = "timing"
    COMPARING = "comparing"  # with the device's peak rates and with torch.compile, each measured once


PHASE_WORDS = {
    Phase.STARTING: Phrase("starting the sandbox"),
    Phase.SETTING_UP: Phrase("building the judge's own libraries, once (about a minute)"),
    Phase.BUILDING: Phrase("building"),
    Phase.WAITING: Phrase("waiting for the device"),
    Phase.PREPARING: Phrase("running the reference in float64"),
    Phase.BASELINE: Phrase("timing the reference"),
    Phase.CHECKING: Phrase("checking the outputs"),
    Phase.TIMING: Phrase("timing the submission"),
    Phase.COMPARING: Phrase("measuring the device and torch.compile to compare with, once"),
}


def phase_words(phase: Phase, why_stock: str | None = None) -> str:
    if phase is Phase.BUILDING and why_stock:
        return Phrase(
            "building with the stock build, which takes up to a minute. {why}", why=why_stock.removesuffix(".")
        )
    return PHASE_WORDS[phase]


class Check(Frozen):
    """One measure of one output, on the call that came closest to its limit or went furthest past it."""

    output: str
    measure: str
    value: float
    limit: float

    @property
    def passed(self) -> bool:
        return self.value <= self.limit


# A single call finds its code and its weights in no cache, and differs by about a microsecond between judgements.
# Single calls are there to catch fused bursts, so they count only beyond this. A cheat can gain as much.
SINGLE_ALLOWANCE_US = 4
_SINGLE_DRIFT_US = 0.7
# Whole judgements of one kernel differ by up to the first. The second only keeps an interval clear of zero.
LEAST_MARGIN, MOST_MARGIN = 0.0025, 0.9


class Clocks(Frozen):
    """Of a GPU, while it was timing."""

    core_mhz: int
    memory_mhz: int


class Timing(Frozen):
    """How one time was arrived at. Times are for one call."""

    burst_us: float = Field(description="Median of the bursts")
    single_us: float = Field(description="Lower quartile of the single calls")
    calls_per_burst: int
    bursts: int
    singles: int
    blocking: bool = Field(description="The calls could not be queued ahead, so their time on the host counts")
    captured: bool = Field(default=False, description="Each round ran as a CUDA graph, and not launch by launch")
    disturbance: str | None = Field(default=None, description="What disturbed too many of the rounds")
    clocks: Clocks | None = None
    copy_us: float = Field(default=0, description="The part of the time that went on copying outputs to the referee")
    error_us: float = Field(default=0, description="The standard error of whichever of the two sets the time")
    drift: float = Field(default=0, description="The share by which judgements differ beyond that, as the host varies")
    spread_us: tuple[float, ...] = Field(default=(), description="The bursts' least, three quartiles and greatest")

    @property
    def time_us(self) -> float:
        return max(self.burst_us, self.single_us - SINGLE_ALLOWANCE_US)

    @property
    def margin(self) -> float:
        """How far another judgement's time may lie on either side, as a share of this one."""
        # Single calls may be slow in one judgement and not in the next, so the interval reaches down to the bursts.
        excess_us = self.time_us - self.burst_us
        drift_us = max(_SINGLE_DRIFT_US, excess_us) if excess_us else 0
        return min(max((2 * self.error_us + drift_us) / self.time_us + self.drift, LEAST_MARGIN), MOST_MARGIN)


class Roofline(Frozen):
    """A device's measured peak rates: of a large copy, and of a large matrix product in each precision."""

    bytes_per_s: PositiveFloat
    operations_per_s: dict[Precision, PositiveFloat]


class Rates(Frozen):
    """What a time comes to."""

    elements_per_s: float = Field(description="Of the inputs")
    operations_per_s: float | None = Field(description="Null where the problem has no count of operations")
    bytes_per_s: float
    roofline_share: float | None = Field(description="The least time that the device's peak rates allow, over this one")
    bound: Literal["memory", "compute"] | None = Field(description="Which of those rates sets that least time")
    precision: Precision | None = Field(default=None, description="Whose peak rate of operations is meant")


class Kernel(Frozen):
    """One row of a profile. The submission's own process reports it."""

    name: Text = Field(max_length=300)
    launches: int = Field(ge=0, lt=1 << 31)
    time_us: float = Field(ge=0, description="Of all its launches in one call")


class CompiledKernel(Frozen):
    """A kernel as the compiler left it. It is read from what was built, whether or not it ran."""

    name: Text = Field(max_length=300)
    origin: Text = Field(max_length=300, description="Its extension, or its configuration in Triton")
    architecture: Text = Field(max_length=20)
    registers: int = Field(ge=0, lt=1 << 31, description="For each thread")
    local_bytes: int = Field(ge=0, lt=1 << 31, description="Each thread's spilled registers, local arrays and stack")
    shared_bytes: int = Field(ge=0, lt=1 << 31, description="For each block, without what an extension's launch adds")
    occupancy: dict[int, float] = Field(
        max_length=8, description="By threads in a block: the share of a multiprocessor's warps that it can fill"
    )
    ptx: Text
    sass: Text


class Metrics(Frozen):
    """More than the time, for an accepted submission. None of it is ranked."""

    rates: Rates | None = Field(description="Geometric means over the timed cases that are not hidden")
    roofline: Roofline | None
    peak_memory_bytes: int | None = Field(description="The largest of those of the cases that are not hidden")
    build_s: float = Field(description="Compiling, of any kind, before the hidden cases")
    run_s: float = Field(description="The submission's own time before the hidden cases, compiling aside")
    compiled_us: PositiveFloat | None = Field(default=None, description="The reference's time under torch.compile")
    speedup_over_compiled: PositiveFloat | None = None


class CaseResult(Frozen):
    name: str
    hidden: bool = False
    passed: bool
    calls_checked: int
    weights: Literal["seed", "copied"] = Field(default="seed", description="How the model got the reference's weights")
    families: tuple[str, ...] = Field(default=(), description="Of varied inputs, the manifest's generators included")
    checks: tuple[Check, ...] = ()
    time_us: PositiveFloat | None = None
    baseline_us: PositiveFloat | None = None
    speedup: PositiveFloat | None = None
    timing: Timing | None = None
    baseline_timing: Timing | None = None
    rates: Rates | None = None
    peak_memory_bytes: int | None = Field(default=None, description="Allocated in one call, by the submission's report")
    profile: tuple[Kernel, ...] | None = Field(default=None, description="In the mode `profile`; slowest first")


class Diagnostic(Frozen):
    """One of a compiler's errors."""

    file: Text | None = Field(default=None, description="Its path, if the submission has several files")
    line: int = Field(description="Of that file")
    message: Worded


class Withheld(Warned):
    """What the hidden cases gave. The service shows it to organizers alone."""

    message: Worded = Field(description="Why a hidden case failed, if one did")
    warnings: list[Worded] = []
    log: Text = ""
    cases: list[CaseResult] = []


class CustomKernels(Frozen):
    """Advice, from one untimed call of the first case. The submission's own process reports it."""

    ran: bool | None = Field(description="Null if the file launches kernels in a way that cannot be watched")
    share: float | None = Field(default=None, ge=0, le=1, description="Of the call's time, in extensions and Triton")


class Build(Frozen):
    """One extension that the submission asked for."""

    name: str
    method: Literal["fast", "stock"] = Field(description="Against the judge's stand-in headers, or PyTorch's own")
    cached: bool
    seconds: float = Field(default=0, description="Wall time, which may overlap other builds and the baseline")
    why_stock: Text | None = None
    log: Text = Field(default="", description="What the compilers printed, if it succeeded. Else see the result's log")


class Environment(Frozen):
    device: DeviceKind
    device_name: str = Field(description="The device's model, which names its leaderboards")
    memory_bytes: int | None = Field(default=None, description="The device's memory")
    driver: str | None = None
    versions: dict[str, str] = Field(default={}, description="Of the judge, Python, PyTorch, Triton and the compilers")
    sandbox: tuple[str, ...] = Field(default=(), description="The layers of confinement that were in force")


# Raise this with any change to how calls are timed after which old and new times should not share a board.
CLOCK_VERSION = 2


class Result(Warned):
    format: Literal[1] = 1
    verdict: Verdict
    message: Worded = Field(description="In English. Its words may change between releases, and its code does not")
    file: Text | None = Field(default=None, description="The file that `line` is in, if the submission has several")
    line: int | None = Field(default=None, description="The line that the message is about")
    diagnostics: list[Diagnostic] = Field(default=[], description="A build's or the sanitizer's errors at their lines")
    warnings: list[Worded] = []
    log: Text = ""
    time_us: PositiveFloat | None = None
    margin_us: float | None = Field(default=None, description="The time's interval reaches this far on either side")
    baseline_us: PositiveFloat | None = None
    speedup: PositiveFloat | None = None
    clock_version: int = Field(default=1, description="Of the way of timing. Only times of one version compare fairly")
    held: Worded | None = Field(
        default=None, description="Why the time is not ranked until an organizer has reviewed it"
    )
    disturbance: str | None = Field(
        default=None, description="What else kept the device busy or slow. Such a time is not ranked"
    )
    unsound: bool = Field(
        default=False,
        description="The `judge_error` is a flaw of the problem's reference, so judging again would not help",
    )
    metrics: Metrics | None = Field(default=None, description="Null unless accepted")
    cases: list[CaseResult] = []
    withheld: Withheld | None = None
    custom_kernels: CustomKernels | None = None
    builds: list[Build] = []
    compiled_kernels: list[CompiledKernel] = Field(default=[], description="In the mode `profile`")
    counters: list[KernelCounters] = Field(default=[], description="In the mode `profile`, for each launch of one call")
    profile_report: str | None = Field(default=None, description="Nsight Compute's .ncu-rep file, in zlib and Base64")
    environment: Environment | None = Field(default=None, description="Null if no device was reached")
    problem: str
    problem_version: str
    mode: Mode
    sizes: Sizes | None = Field(default=None, description="The contestant's own, if it ran at such")
    phases_s: dict[Phase, float] = Field(default={}, description="Wall time spent in each phase")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def held_code(self) -> Coded | None:
        return coded_of(self.held)

    @model_validator(mode="before")
    @classmethod
    def _with_held_code(cls, data: Any) -> Any:
        if not (isinstance(data, dict) and data.get("held_code")):
            return data
        return {**data, "held": rejoined(data.get("held"), data["held_code"])}

    @property
    def faults(self) -> list[Diagnostic]:
        """Each error that has a line: the diagnostics, and the message if none of them is on its line."""
        if self.line is None or any((each.file, each.line) == (self.file, self.line) for each in self.diagnostics):
            return self.diagnostics
        message = without_line(self.message, f"{self.file}, line {self.line}: " if self.file else f"Line {self.line}: ")
        return [*self.diagnostics, Diagnostic(file=self.file, line=self.line, message=message)]

    @property
    def is_disturbed(self) -> bool:
        """Whether it has a time that should be measured again."""
        return bool(self.time_us and self.disturbance)

    @property
    def device_s(self) -> float:
        """How long it held the device."""
        phases = (Phase.PREPARING, Phase.BASELINE, Phase.CHECKING, Phase.TIMING)
        return sum(self.phases_s.get(phase, 0) for phase in phases)

    @model_validator(mode="after")
    def _timed_only_if_accepted(self) -> Self:
        given = [time is not None for time in (self.time_us, self.baseline_us, self.speedup)]
        if any(given) and not (all(given) and self.verdict is Verdict.ACCEPTED and self.mode is Mode.RANKED):
            raise ValueError("time_us, baseline_us and speedup come together, and only in an accepted, ranked result")
        return self
