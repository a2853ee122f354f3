"""A stand-in for KernelBench's evaluator, for code that was written against it.

from kerneljudge.kernelbench import eval_kernel_against_ref
"""

import secrets
from typing import Any

from pydantic import BaseModel, Field

from kerneljudge.batches.local import run_locally
from kerneljudge.batches.running import run_on_service
from kerneljudge.batches.sources import unusable
from kerneljudge.client import Client
from kerneljudge.contract import Mode, Result, UnusableSubmission, Verdict, decode_source
from kerneljudge.contract.batch import Item

_NOT_COMPILED = (Verdict.COMPILE_ERROR, Verdict.INVALID, Verdict.UNSUPPORTED)
_FLOAT32 = ("None", "fp32", "float32", "torch.float32")


class KernelExecResult(BaseModel):
    """KernelBench's fields, with its milliseconds and its -1 for a time that was not measured."""

    compiled: bool
    correctness: bool
    metadata: dict[str, Any]
    runtime: float = -1.0
    runtime_stats: dict[str, Any] = {}
    ref_runtime: float = -1.0
    ref_runtime_stats: dict[str, Any] = {}
    result: Result = Field(description="The judge's own")


class JudgeError(RuntimeError):
    """A fault of the judge or of the reference, which must not be counted against a kernel."""


def eval_kernel_against_ref(
    original_model_src: str,
    custom_model_src: str,
    seed_num: int = 42,
    num_correct_trials: int = 1,
    num_perf_trials: int = 10,
    measure_performance: bool = False,
    timing_method: str = "cuda_event",
    verbose: bool = False,
    build_dir: object = None,
    device: object = None,
    backend: str = "cuda",
    precision: object = None,
    check_for_excessive_speedup: bool = True,
    excessive_speedup_threshold: float = 10,
    *,
    client: Client | None = None,
) -> KernelExecResult:
    """Judges here or, with `client`, on a service that lets you send references. Raises `JudgeError`.

    The judge chooses its own seeds, numbers of calls, clock and folders, and finds the backend by itself, so those
    arguments have no effect. It judges in the reference's own types.
    """
    if str(precision) not in _FLOAT32:
        raise ValueError(
            f"precision={precision} is not supported: make the reference's inputs and weights of that type"
        )
    named = f"cuda:{device}" if isinstance(device, int) else None if device is None else str(device)
    kind = named and named.partition(":")[0]  # a service chooses among its GPUs itself
    mode = Mode.RANKED if measure_performance else Mode.TEST
    try:
        item = Item(
            name=secrets.token_hex(8), source=decode_source(custom_model_src), reference=original_model_src, mode=mode
        )
    except UnusableSubmission as error:
        result = unusable(error, "inline", mode)
    else:
        lines = (
            run_on_service(client, client.open_batch(item.name).id, [item], kind)
            if client
            else run_locally([item], named)
        )
        if not (results := [line.result for line in lines]):
            raise JudgeError("The submission was cancelled.")
        result = results[0]
    if verbose:
        print(f"{result.verdict}: {result.message}")
    if result.verdict is Verdict.JUDGE_ERROR:
        raise JudgeError(result.message)
    return _translated(result, excessive_speedup_threshold if check_for_excessive_speedup else None)


def _translated(result: Result, threshold: float | None) -> KernelExecResult:
    is_compiled, is_right = result.verdict not in _NOT_COMPILED, result.verdict is Verdict.ACCEPTED
    metadata: dict[str, Any] = {"hardware": result.environment and result.environment.device_name}
    if not is_right:
        kind = "correctness_issue" if result.verdict is Verdict.WRONG_ANSWER else "runtime_error"
        metadata[kind if is_compiled else "compilation_error"] = result.message
    if result.held or (threshold and (result.speedup or 0) > threshold):
        metadata["excessive_speedup"] = True
    times: dict[str, Any] = {}
    for name, time_us in (("runtime", result.time_us), ("ref_runtime", result.baseline_us)):
        times |= {name: time_us / 1000, f"{name}_stats": {"mean": time_us / 1000}} if time_us else {}
    return KernelExecResult(compiled=is_compiled, correctness=is_right, metadata=metadata, result=result, **times)
