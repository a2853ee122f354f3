"""What Nsight Compute measured of a kernel, what that means, and its report."""

import base64
import zlib
from typing import Annotated, Literal

from pydantic import Field, computed_field

from kerneljudge.contract.base import Frozen, Text
from kerneljudge.contract.phrases import Phrase

MAX_REPORT_BYTES = 32 << 20
_MAX_PACKED_BYTES = 2 << 20
# As in Nsight Compute's own rule: under the first nothing is near its peak, and within the second neither leads.
_BUSY = 0.6
_APART = 0.1

_Amount = Annotated[float, Field(ge=0, lt=1e15)] | None
Bound = Literal["grid", "latency", "dram", "caches", "compute", "balanced"]


class KernelCounters(Frozen):
    """Of one launch. A counter that the GPU lacks is null. The submission's own sandbox reports them."""

    name: Text = Field(max_length=300)
    time_us: _Amount = Field(default=None, description="Under the profiler, with the caches emptied first")
    compute: _Amount = Field(
        default=None, description="The busiest part of the multiprocessors, as a share of its peak"
    )
    memory: _Amount = Field(default=None, description="The busiest part of the memory system, as a share of its peak")
    dram: _Amount = Field(default=None, description="The device's memory, as a share of its peak")
    occupancy: _Amount = Field(default=None, description="The share of a multiprocessor's warps that were active")
    l1_hits: _Amount = None
    l2_hits: _Amount = None
    waves: _Amount = Field(default=None, description="How many times its blocks fill the GPU")

    @computed_field(description="What limits it")  # type: ignore[prop-decorator]
    @property
    def bound(self) -> Bound | None:
        if self.compute is None or self.memory is None:
            return None
        if max(self.compute, self.memory) < _BUSY:
            return "grid" if self.waves is not None and self.waves < 1 else "latency"
        if abs(self.compute - self.memory) < _APART:
            return "balanced"
        if self.compute > self.memory:
            return "compute"
        return "caches" if self.dram is not None and self.memory - self.dram >= _APART else "dram"

    @property
    def bound_words(self) -> str:
        return _BOUND_WORDS[self.bound] if self.bound else ""

    @property
    def rows(self) -> list[tuple[str, str]]:
        """Those that it has, each with its title."""
        rows = [
            (Phrase("Time"), self.time_us, "{:,.1f} µs"),
            (Phrase("Compute"), self.compute, "{:.0%}"),
            (Phrase("Memory system"), self.memory, "{:.0%}"),
            (Phrase("Device memory"), self.dram, "{:.0%}"),
            (Phrase("Occupancy"), self.occupancy, "{:.0%}"),
            (Phrase("L1 hits"), self.l1_hits, "{:.0%}"),
            (Phrase("L2 hits"), self.l2_hits, "{:.0%}"),
            (Phrase("Waves"), self.waves, "{:,.2f}"),
        ]
        return [(title, form.format(value)) for title, value, form in rows if value is not None]


_BOUND_WORDS: dict[Bound, str] = {
    "grid": Phrase("Its grid is too small to fill the GPU. Launch more blocks, or fuse it with another kernel."),
    "latency": Phrase(
        "It is bound by latency, as neither arithmetic nor memory is near its peak. Keep more warps or more loads in "
        "flight."
    ),
    "dram": Phrase("It is bound by the device's memory, so only moving fewer bytes will help much."),
    "caches": Phrase(
        "It is bound by the caches or shared memory. Look for accesses that are not coalesced, and for bank conflicts."
    ),
    "compute": Phrase("It is bound by arithmetic. Do less of it, or use narrower types or the tensor cores."),
    "balanced": Phrase("Arithmetic and memory are about as busy as each other, so both must shrink."),
}


def pack_report(report: bytes) -> str | None:
    """None if it is too large to be kept in a result."""
    if len(report) > MAX_REPORT_BYTES or len(packed := zlib.compress(report)) > _MAX_PACKED_BYTES:
        return None
    return base64.b64encode(packed).decode()


def unpack_report(packed: str) -> bytes:
    return zlib.decompressobj().decompress(base64.b64decode(packed), MAX_REPORT_BYTES)
