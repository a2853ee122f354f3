"""The messages between the processes of one judgement. They are private, since both ends run the same release."""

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
MAX_LISTING_LENGTH = 128 << 10  # This is small enough for all the listings to fit in one message.

# A weight that starts as a constant: its role, its number of elements, and the value.
Constant = tuple[str, int, float]


class _WithBytes(Frozen):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


class Probe(Frozen):
    device: DeviceKind


class Probed(_WithBytes):
    name: str
    identity: str  # It tells two devices of one model apart.
    versions: dict[str, str]
    cxx_standard: int  # The C++ standard that PyTorch's headers need.
    driver: str | None = None
    capability: tuple[int, int] | None = None
    is_under_mps: bool = False
    memory_bytes: int = 0  # The size of a GPU's memory.
    kernels: bytes = b""  # The referee's own kernels, compiled for this device.


class Task(Frozen):
    """One case of a problem, on one kind of device. It holds nothing that the submission may not know."""

    reference: str
    manifest: Manifest
    sizes: dict[str, JsonValue]
    device: DeviceKind
    weight_seed: int
    dropped: tuple[str, ...] = ()  # The families of varied inputs that are known to break the reference.
    is_audited: bool = False  # Whether an earlier referee has found the reference sound.


# Requests to a one-shot process, and their replies.


class Audit(_WithBytes):
    task: Task
    kernels: bytes


class Audited(Frozen):
    flaws: tuple[Remark, ...] = ()
    warnings: tuple[Remark, ...] = ()
    families: tuple[str, ...] = ()
    broken_by: str | None = None  # A family that broke the reference. The audit must be repeated without it.
    time_us: float | None = None  # A rough time of the reference.
    fault: str | None = None  # Why the host could not make the audit.


class Health(Frozen):
    fault: Text | None = None


class SelfChecked(Frozen):
    self_tests: dict[str, str]  # Each language's self-test submission, by the language's name.
    # Each private part of PyTorch or a compiler that is patched, with its fault if any.
    private_parts: dict[str, str | None]


class Describe(Frozen):
    """Asks for the `Signature` that all the tasks share."""

    tasks: list[Task]


class Disassemble(Frozen):
    """Asks for the kernels in the attached file: an extension's library, or the archive that precompiling made."""

    origin: str = ""
    is_archive: bool = False


class Disassembled(Frozen):
    kernels: tuple[CompiledKernel, ...] = Field(default=(), max_length=MAX_COMPILED_KERNELS)
    fault: Text | None = Field(default=None, max_length=MAX_FALLBACK_LENGTH)


class Shrink(Frozen):
    reference: str
    max_bytes: int  # The limit on the inputs, the weights and the largest tensor that a call makes, together.
    max_operations: float | None
    only_measures: bool = False


class Shrunk(Frozen):
    sizes: dict[str, JsonValue] = {}
    shortfall: Text | None = None  # Why the sizes are still too large, if they are.
    excess: float | None = None  # The cost at the reference's own sizes, as a multiple of what is allowed.


# Supervisor to referee.


class Prepare(_WithBytes):
    """The referee's first request. Once it is prepared, it serves one player after another."""

    task: Task
    kernels: bytes
    is_alone: bool  # Whether the referee has the device to itself, so that the memory that is free now stays free.


class Attach(Frozen):
    """Introduces a new player, whose link and brake are attached. The previous player has ended."""


class WarmUpBaseline(Frozen):
    has_own_player: bool  # If it is true, that player's link and brake are attached.


class TimeBaseline(Frozen):
    """Asks for the reference's time. It is sent only for a baseline without a player of its own."""

    may_capture: bool


class CheckSubmission(Frozen):
    is_profiled: bool = False


class DrawAhead(Frozen):
    """Asks the referee to draw inputs while the device is still shared. It comes before `TimeSubmission`."""


class TimeSubmission(Frozen):
    may_capture: bool


class CatchUp(Frozen):
    """Asks the referee to judge the remaining calls after `TimeSubmission`. The time counts only if they are right."""


class LookAtDevice(Frozen):
    """Asks, after the player has ended, whether the device is still disturbed."""


# Referee to supervisor.


class Turn(Frozen):
    """Says whose time is passing, so that the referee's own work is not charged to the submission."""

    of_player: bool


class CallWork(Frozen):
    """The amount of work in one call."""

    elements: int
    bytes: float
    operations: float | None
    precision: Precision  # The precision whose peak rate the operations are compared with.


class Ruling(Frozen):
    """The answer to each of the supervisor's requests. At most one of the fields from `is_crowded_out` on is set."""

    checks: tuple[Check, ...] = ()
    calls_checked: int = 0
    timing: Timing | None = None
    baseline: Timing | None = None
    work: CallWork | None = None
    fastest_us: float = 0  # The time that moving a call's inputs and outputs takes at the memory's peak rate.
    has_copied_weights: bool = False
    families: tuple[str, ...] = ()
    warnings: tuple[Sent, ...] = ()
    memory_bytes: int = 0  # The device memory that the referee and one player need.
    call_s: float = 0  # A rough time for one call of the reference.
    lacked_memory: bool = False  # Whether an allocation has failed since the last ruling, even if it was worked around.
    is_last: bool = False  # Whether the referee is unable to serve another player.
    is_crowded_out: bool = False  # Whether the submission left the referee too little of the device's memory.
    is_still_disturbed: bool = False
    has_failed_capture: bool = False  # Whether the first call that ran as a graph was wrong.
    wrong: Sent | None = None
    player_lost: Text | None = None
    flaw: Remark | None = None  # Why nothing can be judged against the reference.
    broken_by: str | None = None  # A family that broke the reference. The case must be judged again without it.
    fault: Text | None = None  # A failure of the problem's code or of the judge.


# Supervisor to player.


class Play(Frozen):
    """A player's first message. Its link to the referee is attached."""

    task: Task
    runs_baseline: bool  # Whether the player will probably run the reference, and so should build that model at once.
    heap: str | None  # The path of the library that allocates in the arena.


class Load(Frozen):
    """Hands over the submission. Attached are a file that holds the `Submission`, and then the artifacts, if any."""

    prebuilt: dict[str, str]  # The folder of each language that has a prebuilt library.
    has_artifacts: bool


class Precompile(Frozen):
    """Asks a player to run the submission without a device, so that it is compiled before the device is taken."""

    task: Task
    submission: Submission
    capability: tuple[int, int] | None


class Built(Frozen):
    """Answers `BuildExtension`. The library is attached, unless there is an `error` or the player is precompiling."""

    error: str | None = None


# Player to supervisor. After `Loading`, none of these is trusted where it would favour the submission.


class Loading(Frozen):
    """The submission's code is about to run: a failure before this is the judge's, and one after it is not."""


class BuildExtension(Frozen):
    request: BuildRequest


class Compiling(Frozen):
    """Says that a compiler has started or ended. The time between counts as building, and not as running."""

    active: bool


class Precompiled(Frozen):
    """Ends precompiling. An archive of the artifacts is attached, with a folder for each language."""


class Launched(Frozen):
    """Says that a kernel which was compiled in the player's own process is being run for the first time."""

    is_interpreted: bool  # If it is true, the time says nothing about the kernel's speed.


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
    from_build: bool = False  # Whether a failed build caused it. The supervisor then has the better account.

    @model_validator(mode="after")
    def _is_its_own_to_say(self) -> Self:
        """Refuses what a real player would not send, since the submission runs there and can send anything."""
        if len(self.message) > _MAX_MESSAGE_LENGTH:
            raise ValueError("the message is too long")
        if isinstance(self.message, Message) and not may_be_reported(self.message, self.verdict):
            raise ValueError("the code is not one that a player reports with this verdict")
        return self


# Referee to player.


class Setup(Frozen):
    """The referee's first message to a player. The arena and the control page are attached."""

    layout: Layout
    constants: tuple[Constant, ...]  # The reference's constant weights that were given other values.


class Style(StrEnum):
    WARM_UP = "warm_up"  # The calls block, and allocate outside the arena so that lasting buffers stay out of it.
    # A warm-up on the stream that will be captured, since libraries keep buffers for each stream.
    CAPTURE_WARM_UP = "capture_warm_up"
    BLOCKING = "blocking"
    QUEUED = "queued"
    CAPTURED = "captured"

    @property
    def is_timed(self) -> bool:
        return self not in (Style.WARM_UP, Style.CAPTURE_WARM_UP)


class Watch(StrEnum):
    """What the player should observe during a call, and report to the supervisor."""

    OWN_KERNELS = "own_kernels"  # Whether the submission's own kernels ran, and its peak memory.
    OVERRUNS = "overruns"  # Writes past the end of an output.
    PROFILE = "profile"


class Round(Frozen):
    number: int
    calls: int
    style: Style
    is_baseline: bool  # The player loads the submission at the first round in which this is false.
    is_empty: bool = False  # An empty round makes no calls, and so measures the overhead of a round of that length.
    watch: Watch | None = None


class CopyWeights(Frozen):
    """Asks for a new model with the reference's weights, after the first call was wrong."""

    checksum: int  # The checksum of the reference's weights, by which a player can tell that it has them already.


# Player to referee.


class Attached(Frozen):
    """Says that the player has its device context, and has mapped the arena."""


class Ready(Frozen):
    """Says that the player is ready for the gate to open."""


class Finished(Frozen):
    copied_bytes: int = Field(default=0, ge=0)
    lacked_memory: bool = False


class WeightsCopied(Frozen):
    changed: bool
