"""The messages between the processes of one judgement. Private: both ends always run the same release."""

from enum import StrEnum
from typing import Literal, Self

from pydantic import ConfigDict, Field, JsonValue, model_validator

from kerneljudge.build.request import BuildRequest
from kerneljudge.contract import Check, DeviceKind, Frozen, Kernel, Manifest, Precision, Remark, Timing, Verdict
from kerneljudge.contract.base import Text
from kerneljudge.contract.messages import Message, Sent, may_be_reported
from kerneljudge.contract.result import CompiledKernel
from kerneljudge.contract.submission import Submission
from kerneljudge.devices.layout import Layout

_MAX_MESSAGE_LENGTH = 4000
MAX_PROFILE_ROWS = 200
MAX_FALLBACK_LENGTH = 500
MAX_COMPILED_KERNELS = 24
MAX_LISTING_LENGTH = 128 << 10  # so that all of them fit in one message

Constant = tuple[str, int, float]  # a weight that starts as a constant: its role, its number of elements and the value


class _WithBytes(Frozen):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


class Probe(Frozen):
    device: DeviceKind


class Probed(_WithBytes):
    name: str
    identity: str  # tells two devices of one model apart
    versions: dict[str, str]
    cxx_standard: int  # that PyTorch's headers need
    driver: str | None = None
    capability: tuple[int, int] | None = None
    is_under_mps: bool = False
    memory_bytes: int = 0  # of a GPU
    kernels: bytes = b""  # the referee's own, compiled for this device


class Task(Frozen):
    """One case of a problem, on one kind of device. It holds nothing that the submission may not know."""

    reference: str
    manifest: Manifest
    sizes: dict[str, JsonValue]
    device: DeviceKind
    weight_seed: int
    dropped: tuple[str, ...] = ()  # the families of varied inputs that are known to break the reference
    is_audited: bool = False  # an earlier referee found the reference sound


# One request to a process of its own, and one reply.


class Audit(_WithBytes):
    task: Task
    kernels: bytes


class Audited(Frozen):
    flaws: tuple[Remark, ...] = ()
    warnings: tuple[Remark, ...] = ()
    families: tuple[str, ...] = ()
    broken_by: str | None = None  # a family, without which the audit must be made again
    time_us: float | None = None  # of the reference, roughly


class Health(Frozen):
    fault: Text | None = None


class SelfChecked(Frozen):
    self_tests: dict[str, str]  # the languages' submissions, by name
    private_parts: dict[str, str | None]  # of PyTorch and the compilers, with what is wrong with each


class Describe(Frozen):
    """Asks for the `Signature` that all the tasks share."""

    tasks: list[Task]


class Disassemble(Frozen):
    """Comes with an extension's library, or with the archive that precompiling made."""

    origin: str = ""
    is_archive: bool = False


class Disassembled(Frozen):
    kernels: tuple[CompiledKernel, ...] = Field(default=(), max_length=MAX_COMPILED_KERNELS)
    fault: Text | None = Field(default=None, max_length=MAX_FALLBACK_LENGTH)


class Shrink(Frozen):
    reference: str
    max_bytes: int  # of the inputs, the weights and the largest tensor that a call makes
    max_operations: float | None
    only_measures: bool = False


class Shrunk(Frozen):
    sizes: dict[str, JsonValue] = {}
    shortfall: Text | None = None  # why they are still too large
    excess: float | None = None  # how many times what is allowed it was at its own sizes


# Supervisor to referee.


class Prepare(_WithBytes):
    """The first. The referee then serves one player after another."""

    task: Task
    kernels: bytes
    is_alone: bool  # so the memory that is free now will stay so


class Attach(Frozen):
    """Comes with a new player's link and its brake. The last player is gone."""


class WarmUpBaseline(Frozen):
    has_own_player: bool  # it then comes with that player's link and its brake


class TimeBaseline(Frozen):
    """Only for a baseline with no player of its own."""

    may_capture: bool


class CheckSubmission(Frozen):
    is_profiled: bool = False


class DrawAhead(Frozen):
    """Comes before `TimeSubmission`, while the device is still shared."""


class TimeSubmission(Frozen):
    may_capture: bool


class CatchUp(Frozen):
    """Comes after it. A time counts only once this has found the remaining calls right."""


class LookAtDevice(Frozen):
    """Comes once the player is gone. Asks whether the device is still disturbed."""


# Referee to supervisor.


class Turn(Frozen):
    """Whose time is passing, so that the referee's own work is not charged to the submission."""

    of_player: bool


class CallWork(Frozen):
    """Of one call."""

    elements: int
    bytes: float
    operations: float | None
    precision: Precision  # whose peak rate its operations are set against


class Ruling(Frozen):
    """The answer to each of the supervisor's requests. At most one of those from `is_crowded_out` on is set."""

    checks: tuple[Check, ...] = ()
    calls_checked: int = 0
    timing: Timing | None = None
    baseline: Timing | None = None
    work: CallWork | None = None
    fastest_us: float = 0  # what moving the call's inputs and outputs takes, at the memory's peak rate
    has_copied_weights: bool = False
    families: tuple[str, ...] = ()
    warnings: tuple[Sent, ...] = ()
    memory_bytes: int = 0  # that the referee and one player need on the device
    call_s: float = 0  # of the reference, roughly
    lacked_memory: bool = False  # an allocation failed since the last ruling, though that may have been got round
    is_last: bool = False  # the referee can serve no other player
    is_crowded_out: bool = False  # the submission left the referee too little of the device's memory
    is_still_disturbed: bool = False
    has_failed_capture: bool = False  # the first call that ran as a graph was wrong
    wrong: Sent | None = None
    player_lost: Text | None = None
    flaw: Remark | None = None  # why nothing can be judged against the reference
    broken_by: str | None = None  # a family, without which the case must be judged again
    fault: Text | None = None  # of the problem, or of the judge


# Supervisor to player.


class Play(Frozen):
    """Comes with the link to the referee."""

    task: Task
    runs_baseline: bool  # it is likely to, and so makes that model at once
    heap: str | None  # the library of the arena's allocator


class Load(Frozen):
    """Follows the baseline. Comes with a file that holds the `Submission`, and then with the artifacts, if any."""

    prebuilt: dict[str, str]  # a folder for each language that has one
    has_artifacts: bool


class Precompile(Frozen):
    """Runs the file without a device, to have its compiling done before the device is taken."""

    task: Task
    submission: Submission
    capability: tuple[int, int] | None


class Built(Frozen):
    """Comes with the library, unless there is an `error` or the file is being precompiled."""

    error: str | None = None


# Player to supervisor. Once `Loading` is sent, none of it is believed to the submission's advantage.


class Loading(Frozen):
    """The submission's code is about to run: a failure before this is the judge's, and one after it is not."""


class BuildExtension(Frozen):
    request: BuildRequest


class Compiling(Frozen):
    """Sent as any compiler starts and ends. The time between counts as building, and not as running."""

    active: bool


class Precompiled(Frozen):
    """Ends precompiling. Comes with an archive of the artifacts, which has a folder for each language."""


class Launched(Frozen):
    """The first of the submission's kernels that are compiled in its own process is being run."""

    is_interpreted: bool  # its time then says nothing of the kernel's speed


class Fallback(Frozen):
    """A line for the supervisor's log: something did not work, and the player goes on without it."""

    reason: str = Field(max_length=MAX_FALLBACK_LENGTH)


class PeakMemory(Frozen):
    nbytes: int = Field(ge=0, lt=1 << 53)


class Profile(Frozen):
    kernels: tuple[Kernel, ...] = Field(max_length=MAX_PROFILE_ROWS)


class Failure(Frozen):
    verdict: Literal[
        Verdict.WRONG_ANSWER,
        Verdict.COMPILE_ERROR,
        Verdict.RUNTIME_ERROR,
        Verdict.MEMORY_LIMIT,
        Verdict.INVALID,
        Verdict.UNSUPPORTED,
    ]
    message: Sent
    line: int | None = Field(default=None, ge=1, lt=1 << 31)
    from_build: bool = False  # the supervisor knows better than the player what went wrong

    @model_validator(mode="after")
    def _is_its_own_to_say(self) -> Self:
        """The submission runs in the player, and can send whatever it likes."""
        if len(self.message) > _MAX_MESSAGE_LENGTH:
            raise ValueError("the message is too long")
        if isinstance(self.message, Message) and not may_be_reported(self.message, self.verdict):
            raise ValueError("the code is not one that a player reports with this verdict")
        return self


# Referee to player.


class Setup(Frozen):
    """Comes with the arena and the control page."""

    layout: Layout
    constants: tuple[Constant, ...]  # those of the reference's weights that were given other values


class Style(StrEnum):
    WARM_UP = "warm_up"  # blocking, and allocating outside the arena, so that lasting buffers stay out of it
    CAPTURE_WARM_UP = "capture_warm_up"  # the same on the stream that is captured, since libraries keep some for each
    BLOCKING = "blocking"
    QUEUED = "queued"
    CAPTURED = "captured"

    @property
    def is_timed(self) -> bool:
        return self not in (Style.WARM_UP, Style.CAPTURE_WARM_UP)


class Watch(StrEnum):
    """What the player tells the supervisor about a call."""

    OWN_KERNELS = "own_kernels"  # and its memory
    OVERRUNS = "overruns"  # writes past the end of an output
    PROFILE = "profile"


class Round(Frozen):
    number: int
    calls: int
    style: Style
    is_baseline: bool  # the player loads the submission at the first round that is not
    is_empty: bool = False  # no call is made, which shows what a round of that many costs by itself
    watch: Watch | None = None


class CopyWeights(Frozen):
    """The first call was wrong. Asks for a new model with the reference's weights."""


# Player to referee.


class Attached(Frozen):
    """The player has its context, and has mapped the arena."""


class Ready(Frozen):
    """The gate may open."""


class Finished(Frozen):
    copied_bytes: int = Field(default=0, ge=0)
    lacked_memory: bool = False


class WeightsCopied(Frozen):
    changed: bool
