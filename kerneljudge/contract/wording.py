"""Results and users' text in words, the same in a terminal and on a page."""

import math
import re
from itertools import groupby

from kerneljudge.contract.problem import Family
from kerneljudge.contract.result import CompiledKernel, Environment, Metrics, Timing

# What can move a terminal's cursor, or make text read in another order than it runs.
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

_FAMILY_WORDS: dict[str, str] = {
    Family.SIGNS: "inputs of mixed signs",
    Family.NEGATIVE: "negative inputs",
    Family.WIDE: "inputs of a wide range",
    Family.OUTLIERS: "rare outliers among the inputs",
    Family.HUGE: "a few huge values among the inputs",
    Family.WEIGHTS: "weights other than the constants that layers start with",
}


def family_words(family: str) -> str:
    """For a family of varied inputs, or one of a manifest's generators. They follow the word "with"."""
    return _FAMILY_WORDS.get(family, f"the inputs of {family}()")


def spelled_out(text: str) -> str:
    return CONTROL.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def speedup_words(speedup: float) -> str:
    """With two decimals, or more where those would show fewer than two digits."""
    decimals = max(2, 1 - math.floor(math.log10(speedup))) if speedup > 0 else 2
    return f"{speedup:.{decimals}f}×"


def time_words(time_us: float, baseline_us: float) -> str:
    return f"{time_us:,.1f} µs against the reference's {baseline_us:,.1f} µs: {speedup_words(baseline_us / time_us)}."


def place_words(file: str | None, line: int) -> str:
    return f"{file}, line {line}" if file else f"Line {line}"


def why_no_time_on_a_cpu(starter: str) -> str | None:
    """Advice from a starter's text, before it is sent. Returns None if it can be ranked on a CPU."""
    if re.search(r"__global__|<cuda_runtime\.h>|^# device: *cuda", starter, re.MULTILINE):
        return "needs a GPU"
    return "is checked on a CPU, but not timed" if re.search(r"^(import|from) triton", starter, re.MULTILINE) else None


def toolchain_of(environment: Environment) -> str:
    versions = {"driver": environment.driver, **environment.versions}
    return " · ".join(f"{name} {version}" for name, version in versions.items() if version)


def metric_rows(metrics: Metrics) -> dict[str, str]:
    rows, rates = {}, metrics.rates
    if rates:
        is_counted = rates.operations_per_s is not None
        rows["Throughput"] = scaled(
            rates.operations_per_s or rates.elements_per_s, "FLOP/s" if is_counted else " elements/s"
        )
        rows["Bandwidth"] = scaled(rates.bytes_per_s, "B/s")
    if rates and rates.roofline_share is not None:
        rows["Roofline"] = f"{100 * rates.roofline_share:.3g}%" + (f", bound by {rates.bound}" if rates.bound else "")
    if metrics.speedup_over_compiled:
        rows["Over torch.compile"] = speedup_words(metrics.speedup_over_compiled)
    if metrics.peak_memory_bytes is not None:
        rows["Peak memory"] = scaled(metrics.peak_memory_bytes, "B")
    if metrics.build_s or metrics.run_s:
        rows |= {"Building": f"{metrics.build_s:.1f} s", "Running": f"{metrics.run_s:.2f} s"}
    return rows


def occupancy_words(kernel: CompiledKernel) -> str:
    """As in `100% at 128 to 512 threads, 50% at 1024`."""
    runs: list[str] = []
    for share, pairs in groupby(sorted(kernel.occupancy.items()), lambda pair: pair[1]):
        sizes = [threads for threads, _ in pairs]
        span = f"{sizes[0]} to {sizes[-1]}" if len(sizes) > 1 else str(sizes[0])
        runs.append(f"{share:.0%} at {span}" + ("" if runs else " threads"))
    return ", ".join(runs) or "not known"


def scaled(value: float, unit: str) -> str:
    power = next((power for power in range(5, 0, -1) if value >= 0.9995 * 1000**power), 0)
    return " ".join(f"{value / 1000**power:.3g} {' kMGTP'[power]}{unit}".split())


def timing_words(timing: Timing) -> str:
    """How calls on a GPU were timed. There is nothing to say of a CPU."""
    if not (timing.captured or timing.blocking or timing.clocks):
        return ""
    way = "as CUDA graphs" if timing.captured else "in blocking mode" if timing.blocking else "on a stream"
    clocks = timing.clocks and f", with the GPU at {timing.clocks.core_mhz:,} MHz"
    return f"The calls were timed {way}{clocks or ''}."
