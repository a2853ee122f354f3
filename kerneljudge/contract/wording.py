"""Results and users' text in words, the same in a terminal and on a page."""

import re
from itertools import groupby

from kerneljudge.contract.codes import family_words as family_words
from kerneljudge.contract.codes import speedup_words as speedup_words
from kerneljudge.contract.messages import Message
from kerneljudge.contract.phrases import COMMA, Joined, Phrase
from kerneljudge.contract.result import CompiledKernel, Environment, Metrics, Timing

# What can move a terminal's cursor, or make text read in another order than it runs.
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_BOUNDS = {"memory": Phrase("bound by memory"), "compute": Phrase("bound by compute")}


def spelled_out(text: str) -> str:
    return CONTROL.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def time_words(time_us: float, baseline_us: float) -> Message:
    return Message("timed", time_us=time_us, baseline_us=baseline_us, speedup=baseline_us / time_us)


def place_words(file: str | None, line: int) -> str:
    return f"{file}, line {line}" if file else f"Line {line}"


def why_no_time_on_a_cpu(starter: str) -> str | None:
    """Advice from a starter's text, before it is sent. Returns None if it can be ranked on a CPU."""
    if re.search(r"__global__|<cuda_runtime\.h>|^# device: *cuda", starter, re.MULTILINE):
        return Phrase("needs a GPU")
    if re.search(r"^(import|from) triton", starter, re.MULTILINE):
        return Phrase("is checked on a CPU, but not timed")
    return None


def toolchain_of(environment: Environment) -> str:
    versions = {"driver": environment.driver, **environment.versions}
    return " · ".join(f"{name} {version}" for name, version in versions.items() if version)


def metric_rows(metrics: Metrics) -> dict[str, str]:
    rows: dict[str, str] = {}
    if rates := metrics.rates:
        if rates.operations_per_s is None:
            rows[Phrase("Throughput")] = Phrase("{amount} elements/s", amount=scaled(rates.elements_per_s, ""))
        else:
            rows[Phrase("Throughput")] = scaled(rates.operations_per_s or rates.elements_per_s, "FLOP/s")
        rows[Phrase("Bandwidth")] = scaled(rates.bytes_per_s, "B/s")
    if rates and rates.roofline_share is not None:
        share = f"{100 * rates.roofline_share:.3g}%"
        rows[Phrase("Roofline")] = Joined([share, rates.bound and _BOUNDS[rates.bound]], COMMA)
    if metrics.speedup_over_compiled:
        rows[Phrase("Over torch.compile")] = speedup_words(metrics.speedup_over_compiled)
    if metrics.peak_memory_bytes is not None:
        rows[Phrase("Peak memory")] = scaled(metrics.peak_memory_bytes, "B")
    if metrics.build_s or metrics.run_s:
        rows[Phrase("Building")] = f"{metrics.build_s:.1f} s"
        rows[Phrase("Running")] = f"{metrics.run_s:.2f} s"
    return rows


def occupancy_words(kernel: CompiledKernel) -> str:
    """As in `100% at 128 to 512 threads, 50% at 1024`."""
    runs: list[str] = []
    for share, pairs in groupby(sorted(kernel.occupancy.items()), lambda pair: pair[1]):
        sizes = [threads for threads, _ in pairs]
        span = Phrase("{least} to {most}", least=sizes[0], most=sizes[-1]) if len(sizes) > 1 else str(sizes[0])
        if runs:
            runs.append(Phrase("{share:.0%} at {span}", share=share, span=span))
        else:
            runs.append(Phrase("{share:.0%} at {span} threads", share=share, span=span))
    return Joined(runs, COMMA) or Phrase("not known")


def scaled(value: float, unit: str) -> str:
    power = next((power for power in range(5, 0, -1) if value >= 0.9995 * 1000**power), 0)
    return " ".join(f"{value / 1000**power:.3g} {' kMGTP'[power]}{unit}".split())


def timing_words(timing: Timing) -> str:
    """How calls on a GPU were timed. There is nothing to say of a CPU."""
    if not (timing.captured or timing.blocking or timing.clocks):
        return ""
    way = Phrase("on a stream")
    if timing.captured:
        way = Phrase("as CUDA graphs")
    elif timing.blocking:
        way = Phrase("in blocking mode")
    if timing.clocks:
        return Phrase("The calls were timed {way}, with the GPU at {mhz:,} MHz.", way=way, mhz=timing.clocks.core_mhz)
    return Phrase("The calls were timed {way}.", way=way)
