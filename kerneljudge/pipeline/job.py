"""What a judgement is asked to do, and the outcome of each of its cases."""

import secrets
from dataclasses import dataclass, field
from enum import Enum

from kerneljudge.contract import Case, CustomKernels, DeviceKind, Kernel, Mode, Problem
from kerneljudge.contract.counters import KernelCounters
from kerneljudge.contract.sizes import OWN_CASE, Sizes, own_case
from kerneljudge.pipeline.verdicts import Rejection
from kerneljudge.protocol import Ruling, Task
from kerneljudge.runtime.stopwatch import Stopwatch


@dataclass(frozen=True)
class Job:
    problem: Problem
    mode: Mode
    device: str | None
    stopwatch: Stopwatch
    owner: str = ""  # Only submissions of one owner are on a device together.
    # Whether the reference is known to do nothing unless it is called, so that it may serve other owners too.
    is_trusted: bool = False
    stock_build: bool = False
    is_alone: bool = False  # Whether the judgement must have the device to itself throughout.
    sizes: Sizes | None = None  # The sizes that the owner chose, in place of the problem's cases.

    def cases(self) -> list[Case]:
        """Returns the cases to run. Hidden ones come last, since a submission that has seen one could print it."""
        if self.sizes:
            return [own_case(self.problem, self.sizes)]
        is_whole = self.mode not in (Mode.SCRATCH, Mode.SANITIZE)
        problem = self.problem if is_whole else self.problem.without_hidden_cases()
        return sorted(problem.manifest.cases, key=lambda case: case.hidden)


class Setback(Enum):
    """Why an attempt at a case decides nothing, so that the case is tried again."""

    FAMILY = "The reference fails with one family of varied inputs, which is left out."
    OUTDATED = "Another judgement has found a fault in the reference while this one waited."
    BASELINE_CAPTURE = "The reference cannot be captured, and is timed on a stream."
    CAPTURE = "The submission failed while it was being captured, and is timed on a stream."
    NEIGHBOURS = "Others on the device may have caused a failure, so the case is judged again alone."
    COMPILING = "The submission kept compiling on the device while others waited, and goes again after them."


@dataclass
class CaseOutcome:
    case: Case
    ruling: Ruling | None = None  # The referee's last ruling on the outputs, if it made one.
    rejection: Rejection | None = None
    log: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    custom_kernels: CustomKernels | None = None
    peak_memory_bytes: int | None = None
    profile: tuple[Kernel, ...] | None = None
    is_interpreted: bool = False


@dataclass
class Profiled:
    """The counters and the report that Nsight Compute produced."""

    counters: list[KernelCounters] = field(default_factory=list)
    report: str | None = None


def task_of(problem: Problem, case: Case, device: DeviceKind) -> Task:
    # A user's own sizes get another name, so they share no audit or referee with a hidden case. A quick start would
    # otherwise confirm a guess at the hidden sizes.
    name = OWN_CASE if case.name == OWN_CASE else "this"
    own = {"cases": (Case(name=name),), "measures": case.measures or problem.manifest.measures}
    return Task(
        reference=problem.reference,
        manifest=problem.manifest.model_copy(update=own),
        sizes=case.sizes(device),
        device=device,
        weight_seed=secrets.randbits(32),
    )
