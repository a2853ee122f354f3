"""A result in KernelBench's terms, which KernelGYM shares."""

import re
from typing import Any, Self

from pydantic import BaseModel, Field, model_validator

from kerneljudge.contract.messages import coded_of
from kerneljudge.contract.result import Result, Timing, Verdict

GAPS = (Verdict.JUDGE_ERROR, Verdict.UNSUPPORTED)  # They say nothing about the kernel.
TYPES = {"fp32": "float32", "fp16": "float16", "bf16": "bfloat16"}
_AT_IMPORT = re.compile(r'submission\.py", line \d+,? in <module>')
_QUARTILES_APART = 1.349  # in standard deviations of a normal distribution


class JudgeError(RuntimeError):
    """A fault or a gap of the judge, or a flaw of the reference, which must not be counted against a kernel."""


def get_error_name(error: BaseException) -> str:
    return f"{type(error).__module__}.{type(error).__name__}"


def short_type_name(precision: object) -> str:
    """Such as `bf16` for `torch.bfloat16`. Another name is left as it is."""
    name = str(precision).removeprefix("torch.")
    return next((short for short, full in TYPES.items() if name == full), name)


class KernelExecResult(BaseModel):
    """KernelBench's fields, with its milliseconds and its -1 for a time that was not measured."""

    compiled: bool | None = Field(default=False, description="Null if the kernel was not judged")
    correctness: bool = False  # KernelBench's analysis adds these up, so it cannot be null.
    metadata: dict[str, Any] = {}
    runtime: float = -1.0
    runtime_stats: dict[str, Any] = {}
    ref_runtime: float = -1.0
    ref_runtime_stats: dict[str, Any] = {}
    result: Result | None = Field(default=None, repr=False, description="The judge's own")

    @model_validator(mode="after")
    def _does_not_blame_the_kernel(self) -> Self:
        """KernelBench's script makes a failed result of any exception, with that exception's name."""
        for key in ("other_error", "cuda_error"):
            if self.metadata.get(f"{key}_name") == get_error_name(JudgeError()):
                self.compiled = None
                self.metadata["not_judged"] = self.metadata.get(key)
        return self

    @classmethod
    def of(cls, result: Result, excessive_speedup: float | None = 10) -> Self:
        environment = result.environment
        where = {"hardware": environment.device_name, "device": environment.device.value} if environment else {}
        metadata: dict[str, Any] = {**where, "verdict": result.verdict.value}
        if result.verdict in GAPS:
            metadata["not_judged"] = result.message
            return cls(compiled=None, metadata=metadata, result=result)
        is_compiled, is_right = _is_compiled(result), result.verdict is Verdict.ACCEPTED
        if not is_right:
            kind = "correctness_issue" if result.verdict is Verdict.WRONG_ANSWER else "runtime_error"
            kind = kind if is_compiled else "compilation_error"
            metadata |= {kind: result.message, f"{kind}_name": result.verdict.value}
        if result.held or (excessive_speedup and (result.speedup or 0) > excessive_speedup):
            metadata["excessive_speedup"] = True
        if result.is_disturbed:
            metadata["disturbance"] = result.disturbance
        times: dict[str, Any] = {}
        for name, time_us, timings in (
            ("runtime", result.time_us, [case.timing for case in result.cases]),
            ("ref_runtime", result.baseline_us, [case.baseline_timing for case in result.cases]),
        ):
            if time_us:
                times[name] = time_us / 1000
                times[f"{name}_stats"] = _statistics(time_us / 1000, next(filter(None, timings), None)) | where
        return cls(compiled=is_compiled, correctness=is_right, metadata=metadata, result=result, **times)


def _is_compiled(result: Result) -> bool:
    """In KernelBench, that is whether the file can be imported."""
    if result.custom_kernels:  # It has been called.
        return result.verdict is not Verdict.COMPILE_ERROR
    if result.verdict in (Verdict.COMPILE_ERROR, Verdict.INVALID):
        return False
    if result.verdict is Verdict.TIME_LIMIT:
        return not ((coded := coded_of(result.message)) and coded.code == "build_too_long")
    return not (result.verdict is Verdict.RUNTIME_ERROR and _AT_IMPORT.search(result.log))


def _statistics(time_ms: float, timing: Timing | None) -> dict[str, Any]:
    """`mean` is the judge's time. The others are of its bursts, in proportion to that."""
    if not (timing and timing.spread_us and timing.burst_us):
        return {"mean": time_ms, "std": 0.0, "min": time_ms, "max": time_ms, "num_trials": 1}
    least, lower, _, upper, greatest = (time_ms * each / timing.burst_us for each in timing.spread_us)
    deviation = (upper - lower) / _QUARTILES_APART
    return {"mean": time_ms, "std": deviation, "min": least, "max": greatest, "num_trials": timing.bursts}
