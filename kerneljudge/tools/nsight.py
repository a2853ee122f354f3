"""Nsight Compute's commands, and what its output says."""

import csv
import io
import re

from kerneljudge.contract.counters import KernelCounters
from kerneljudge.tools.messages import MAX_LAUNCHES

REPORT = "profile.ncu-rep"
# It would copy its rules to the home folder and then make them readable, and a sandbox cannot change a file's mode.
ENVIRONMENT = {"NV_COMPUTE_PROFILER_DISABLE_STOCK_FILE_DEPLOYMENT": "1"}

_DURATION = "gpu__time_duration.sum"
_WAVES = "launch__waves_per_multiprocessor"
_PERCENTAGES = {
    "compute": "sm__throughput.avg.pct_of_peak_sustained_elapsed",
    "memory": "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed",
    "dram": "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed",
    "occupancy": "sm__warps_active.avg.pct_of_peak_sustained_active",
    "l1_hits": "l1tex__t_sector_hit_rate.pct",
    "l2_hits": "lts__t_sector_hit_rate.pct",
}
_FORBIDDEN = (
    "this host's driver keeps the GPU's counters for administrators. Its operator can load the nvidia module with "
    "NVreg_RestrictProfilingToAdminUsers=0"
)


def command(program: str) -> list[str]:
    """It leaves the clocks alone, since other submissions are timed on this GPU."""
    options = ["--set", "detailed", "--clock-control", "none", "--profile-from-start", "off"]
    return [program, *options, "--launch-count", str(MAX_LAUNCHES), "--export", REPORT]


def reading_command(program: str) -> list[str]:
    return [program, "--import", REPORT, "--page", "raw", "--csv", "--print-units", "base"]


def read_counters(table: str) -> list[KernelCounters]:
    """The table has a row of names, a row of units, and a row for each launch."""
    lines = (line for line in io.StringIO(table) if not line.startswith("=="))
    counters = []
    for row in csv.DictReader(lines):
        if name := row.get("Kernel Name"):
            time_ns = _number(row.get(_DURATION))
            counters.append(
                KernelCounters(
                    name=name[:300],
                    time_us=time_ns and time_ns / 1000,
                    waves=_number(row.get(_WAVES)),
                    **{field: (part := _number(row.get(each))) and part / 100 for field, each in _PERCENTAGES.items()},
                )
            )
    return counters[:MAX_LAUNCHES]


def read_fault(output: str) -> str | None:
    """Why there are no counters."""
    if "ERR_NVGPUCTRPERM" in output:
        return _FORBIDDEN
    said = re.findall(r"^==ERROR== (.+)", output, re.MULTILINE) or re.findall(r"==WARNING== (No kernels.+)", output)
    return f"it says: {' '.join(said).strip().rstrip('.')}" if said else None


def _number(cell: str | None) -> float | None:
    """A counter that the GPU lacks is `n/a`."""
    plain = (cell or "").replace(",", "")
    return float(plain) if re.fullmatch(r"\d{1,30}(\.\d+)?", plain) else None
