"""A stand-in for `kernelbench.eval`, for code that was written against it.

from kerneljudge.kernelbench import eval_kernel_against_ref
"""

import json
import secrets
import time
from http import HTTPStatus
from typing import Any

from kerneljudge.batches.local import run_locally
from kerneljudge.client import Client, ClientError
from kerneljudge.client.transport import patiently
from kerneljudge.contract import Mode, Precision, Result, UnusableSubmission, decode_source
from kerneljudge.contract.batch import Item, unusable
from kerneljudge.contract.kernelbench import GAPS, TYPES, JudgeError, KernelExecResult, get_error_name, short_type_name

__all__ = [
    "JudgeError",
    "KernelExecResult",
    "build_compile_cache",
    "check_metadata_serializable_all_types",
    "eval_kernel_against_ref",
    "get_error_name",
    "get_torch_dtype_from_string",
]

_ANY_REFERENCE = """
import torch
class Model(torch.nn.Module):
    def forward(self, x):
        return x.tanh()
def get_inputs():
    return [torch.randn(4096)]
"""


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
    """Judges a kernel on this machine or, with `client`, on a service that lets you send references.

    Raises `JudgeError` if the judge could not reach a verdict on the kernel.

    The judge chooses its own seeds, numbers of calls, clock and folders, and finds the backend by itself, so those
    arguments have no effect.
    """
    name = _short_name(precision or "fp32")
    cast = None if name == "fp32" else Precision(name)
    named = f"cuda:{device}" if isinstance(device, int) else None if device is None else str(device)
    mode = Mode.RANKED if measure_performance else Mode.TEST
    result = _judge(original_model_src, custom_model_src, mode, cast, named, client)
    if verbose:
        print(f"{result.verdict}: {result.message}")
    if result.verdict in GAPS:
        raise JudgeError(result.message)
    return KernelExecResult.of(result, excessive_speedup_threshold if check_for_excessive_speedup else None)


def build_compile_cache(
    custom_model_src: str, verbose: bool = False, build_dir: object = None
) -> tuple[bool, str, str | None]:
    """Builds and caches what importing the file builds. Returns whether it could be imported, the log and the error."""
    source = f"{custom_model_src}\n\n\nModelNew = __import__('reference').Model\n"
    found = eval_kernel_against_ref(_ANY_REFERENCE, source, verbose=verbose)
    return bool(found.compiled), found.result.log if found.result else "", found.metadata.get("compilation_error")


def check_metadata_serializable_all_types(metadata: dict[str, Any]) -> Any:
    """Returns the metadata with a string in place of each value that JSON cannot hold."""
    return json.loads(json.dumps(metadata, default=str))


def get_torch_dtype_from_string(precision: str) -> Any:
    import torch

    return getattr(torch, TYPES[_short_name(precision)])


def _short_name(precision: object) -> str:
    if (name := short_type_name(precision)) in TYPES:
        return name
    raise ValueError(f"precision={precision} is not supported. Give one of {', '.join(TYPES)}, or its torch.dtype.")


def _judge(
    reference: str, source: str, mode: Mode, cast: Precision | None, device: str | None, client: Client | None
) -> Result:
    try:
        source = decode_source(source)
    except UnusableSubmission as error:
        return unusable(error, "inline", mode)
    try:
        item = Item(name=secrets.token_hex(8), source=source, reference=reference, mode=mode, precision=cast)
        if client is None:
            (line,) = run_locally([item], device)
            return line.result
        kind = device and device.partition(":")[0]  # A service chooses among its GPUs itself.
        result = client.wait(_queue(client, item, kind)).result
    except Exception as error:  # Whatever a kernel does ends in a verdict, so an exception is not the kernel's fault.
        raise JudgeError(str(error)) from error
    if result is None:
        raise JudgeError("The submission was cancelled.")
    return result


def _queue(client: Client, item: Item, device: str | None) -> str:
    """Queues an item on the service, waiting out its rate limits, and returns the submission's id."""
    while True:
        try:
            return patiently(lambda: client.queue_item(item, device, "kernelbench"))
        except ClientError as error:
            if error.status != HTTPStatus.TOO_MANY_REQUESTS:
                raise
            time.sleep(error.retry_after_s or 1)
