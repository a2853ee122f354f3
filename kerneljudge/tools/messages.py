"""What the supervisor and a tool's sandbox say to each other. The submission runs there, and can forge the answer."""

from typing import Literal

from pydantic import Field

from kerneljudge.contract import Frozen
from kerneljudge.contract.base import Text
from kerneljudge.contract.counters import KernelCounters
from kerneljudge.devices.layout import Layout
from kerneljudge.protocol import Task

MAX_LAUNCHES = 12
MAX_FINDINGS = 20
MAX_PLACES = 16
MAX_TEXT_LENGTH = 500

Check = Literal["memcheck", "racecheck"]


class RunTool(Frozen):
    """A `Load` follows, for the process that the tool starts."""

    task: Task
    program: str
    check: Check | None  # None for Nsight Compute
    limit_s: float


class OneCall(Frozen):
    task: Task
    layout: Layout
    is_profiled: bool


class Place(Frozen):
    function: Text = Field(max_length=MAX_TEXT_LENGTH)
    file: Text = Field(max_length=MAX_TEXT_LENGTH)  # without its folder
    line: int = Field(ge=1, lt=1 << 31)


class Access(Frozen):
    """One side of a race, or the whole of any other finding."""

    race: Literal["read", "write"] | None = None
    text: Text = Field(max_length=MAX_TEXT_LENGTH)  # the function of a race, and else what the sanitizer said
    places: tuple[Place, ...] = Field(max_length=MAX_PLACES)  # innermost first


class Finding(Frozen):
    is_error: bool
    accesses: tuple[Access, ...] = Field(min_length=1, max_length=MAX_PLACES)


class ToolFinished(Frozen):
    """Comes with Nsight Compute's report, if `has_report`."""

    findings: tuple[Finding, ...] = Field(default=(), max_length=MAX_FINDINGS)
    counters: tuple[KernelCounters, ...] = Field(default=(), max_length=MAX_LAUNCHES)
    has_report: bool = False
    is_out_of_time: bool = False
    fault: Text | None = Field(default=None, max_length=MAX_TEXT_LENGTH)  # why it did not get to the end
