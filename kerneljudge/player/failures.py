"""Words an exception for the contestant."""

import errno
import traceback

import torch

from kerneljudge.backward import NoGradient
from kerneljudge.contract import Verdict
from kerneljudge.contract.submission import SubmissionFormat
from kerneljudge.devices.tensors import UnsupportedValue
from kerneljudge.languages.host import Host
from kerneljudge.protocol import Failure
from kerneljudge.sandbox import Policy


class FailureFound(Exception):
    """A failure that the player found, rather than one that the submission raised."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message)
        self.failure = failure


def wrong_answer(reason: str) -> FailureFound:
    return FailureFound(Failure(verdict=Verdict.WRONG_ANSWER, message=f"{reason[:2000]}."))


class NeedsGpu(RuntimeError):
    pass


def explain(error: BaseException, host: Host) -> Failure:
    if isinstance(error, FailureFound):
        return error.failure
    if isinstance(error, NoGradient | UnsupportedValue):
        return wrong_answer(str(error)).failure
    if isinstance(error, SyntaxError) and (line := host.line_of(error.filename, error.lineno)):
        return Failure(verdict=Verdict.INVALID, message=f"The file is not valid Python: {error.msg[:2000]}.", line=line)
    lines = (language.faulty_line(error) for language in host.languages.values())
    line = next(filter(None, lines), None) or _last_own_line(error, host)
    for language in host.languages.values():
        if failure := language.explain(error):
            return failure if failure.line or failure.from_build else failure.model_copy(update={"line": line})
    said = f"{type(error).__name__}: {str(error).strip()[:2000]}".removesuffix(": ")
    if isinstance(error, NeedsGpu):
        return Failure(verdict=Verdict.UNSUPPORTED, message="The file needs a GPU, and ran on a CPU.", line=line)
    if isinstance(error, ModuleNotFoundError):
        message = f"The file imports {str(error.name)[:200]!r}, which this judge does not have."
        return Failure(verdict=Verdict.UNSUPPORTED, message=message, line=line)
    # PyTorch has no type of its own for running out of host memory.
    if isinstance(error, torch.OutOfMemoryError | MemoryError) or "DefaultCPUAllocator: can't allocate" in said:
        return Failure(verdict=Verdict.MEMORY_LIMIT, message=f"The submission ran out of memory. {said}", line=line)
    if isinstance(error, OSError) and error.errno == errno.EFBIG:
        message = f"The submission wrote a file of more than the limit of {Policy().scratch_mib} MiB."
        return Failure(verdict=Verdict.MEMORY_LIMIT, message=message, line=line)
    if isinstance(error, SystemExit):
        message = f"The submission exited ({said}). Keep scripts under `if __name__ == '__main__':`."
        return Failure(verdict=Verdict.RUNTIME_ERROR, message=message, line=line)
    if isinstance(error, PermissionError):
        said += ". A submission has no network, and can write only in its working folder."
    if isinstance(error, torch.AcceleratorError):
        said = (
            f"{said.splitlines()[0]}. Kernels run in the background, so the one at fault was launched at or before "
            "this point: check its indexing and its launch configuration."
        )
    return Failure(verdict=Verdict.RUNTIME_ERROR, message=said, line=line)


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
