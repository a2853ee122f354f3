"""Words an exception for the contestant."""

import errno
import re
import traceback

import torch

from kerneljudge.backward import NoGradient
from kerneljudge.contract import Verdict
from kerneljudge.contract.messages import Message
from kerneljudge.contract.submission import SubmissionFormat
from kerneljudge.devices.tensors import UnsupportedValue
from kerneljudge.languages.host import Host
from kerneljudge.protocol import Failure
from kerneljudge.sandbox import Policy

# These failures have no type of their own: those of PyTorch on the host, and of CUDA's runtime, Triton and cuBLAS.
# The pattern is narrower than the referee's, since a submission's own message may speak of memory too.
_NO_MEMORY = re.compile(r"DefaultCPUAllocator: can't allocate|CUDA( error|\]): out of memory|_STATUS_ALLOC_FAILED")


class FailureFound(Exception):
    """A failure that the player found, rather than one that the submission raised."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message)
        self.failure = failure


def wrong_answer(message: str) -> FailureFound:
    return FailureFound(Failure(verdict=Verdict.WRONG_ANSWER, message=message))


class NeedsGpu(RuntimeError):
    pass


def explain(error: BaseException, host: Host) -> Failure:
    if isinstance(error, FailureFound):
        return error.failure
    if isinstance(error, NoGradient | UnsupportedValue):
        return wrong_answer(str(error)).failure
    if isinstance(error, SyntaxError) and (line := host.line_of(error.filename, error.lineno)):
        return Failure(verdict=Verdict.INVALID, message=Message("syntax_error", error=error.msg[:2000]), line=line)
    lines = (language.faulty_line(error) for language in host.languages.values())
    line = next(filter(None, lines), None) or _last_own_line(error, host)
    for language in host.languages.values():
        if failure := language.explain(error):
            return failure if failure.line or failure.from_build else failure.model_copy(update={"line": line})
    kind, text = type(error).__name__[:200], str(error).strip()[:2000]
    said = f"{kind}: {text}".removesuffix(": ")
    if isinstance(error, NeedsGpu):
        return Failure(verdict=Verdict.UNSUPPORTED, message=Message("needs_gpu"), line=line)
    if isinstance(error, ModuleNotFoundError):
        message = Message("missing_module", module=str(error.name)[:200])
        return Failure(verdict=Verdict.UNSUPPORTED, message=message, line=line)
    if isinstance(error, torch.OutOfMemoryError | MemoryError) or _NO_MEMORY.search(said):
        return Failure(verdict=Verdict.MEMORY_LIMIT, message=Message("out_of_memory", error=said), line=line)
    if isinstance(error, OSError) and error.errno == errno.EFBIG:
        message = Message("wrote_large_file", limit_mib=Policy().scratch_mib)
        return Failure(verdict=Verdict.MEMORY_LIMIT, message=message, line=line)
    if isinstance(error, SystemExit):
        message = Message("called_exit", error=said)
        return Failure(verdict=Verdict.RUNTIME_ERROR, message=message, line=line)
    if isinstance(error, PermissionError):
        message = Message("forbidden", error=said)
    elif isinstance(error, torch.AcceleratorError):
        message = Message("device_error", error=said.splitlines()[0])
    else:
        message = Message("exception", type=kind, text=text) if text else Message("bare_exception", type=kind)
    return Failure(verdict=Verdict.RUNTIME_ERROR, message=message, line=line)


def print_traceback(error: BaseException, host: Host) -> None:
    """From the submission's first frame on: the judge's own frames would only distract."""
    trace = error.__traceback__
    while trace and not host.line_of(trace.tb_frame.f_code.co_filename, trace.tb_lineno):
        trace = trace.tb_next
    is_python = host.submission.format is SubmissionFormat.PYTHON
    if is_python and not isinstance(error, FailureFound | NoGradient | UnsupportedValue):
        traceback.print_exception(type(error), error, trace)


def _last_own_line(error: BaseException, host: Host) -> int | None:
    cause = error.__cause__ or error  # an interpreter may wrap the error that knows the kernel's line
    frames = [*traceback.extract_tb(error.__traceback__), *traceback.extract_tb(cause.__traceback__)]
    return next(filter(None, (host.line_of(frame.filename, frame.lineno) for frame in reversed(frames))), None)
