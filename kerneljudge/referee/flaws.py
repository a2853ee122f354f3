"""The exceptions and checks for what the referee can find wrong with a problem."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from kerneljudge.contract import RemarkKind

# Each library words this differently.
_OUT_OF_MEMORY = re.compile(r"out.of.memory|alloc(ation)?_failed|can't allocate", re.IGNORECASE)
_LIBRARY_FAILURE = re.compile(r"cudnn|cublas|cusolver|cusparse|cufft|unable to find an engine", re.IGNORECASE)


class UnsoundProblem(Exception):
    """The reference runs, but nothing can be judged against it. The reason is a clause, with no full stop."""

    def __init__(self, reason: str, kind: RemarkKind = RemarkKind.CRASHES) -> None:
        super().__init__(reason)
        self.kind = kind


class BrokenByFamily(Exception):
    """The reference fails with one family of varied inputs, so the problem must do without that."""

    def __init__(self, family: str, *, has_lost_device: bool) -> None:
        super().__init__(family)
        self.family, self.has_lost_device = family, has_lost_device


def is_out_of_memory(error: Exception) -> bool:
    return bool(_OUT_OF_MEMORY.search(str(error)))


def why_not_opened(error: RuntimeError) -> str:
    """Describes a failure to open the device, which is the host's fault and never the problem's."""
    cause = "its memory is full" if is_out_of_memory(error) else str(error).partition("\n")[0].rstrip(".")
    return f"The device cannot be opened: {cause}"


def is_device_usable() -> bool:
    """Waits for the device, and returns whether it still works.

    A failed assertion in a kernel ends a process's GPU use.
    """
    try:
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
    except RuntimeError:
        return False
    return True


@contextmanager
def blaming(family: str | None) -> Iterator[None]:
    """Turns a failure of the problem's code into `BrokenByFamily`, unless a lack of memory could be the cause.

    A submission can take the device's memory, and must not be able to get a family dropped that way.
    """
    try:
        yield
    except Exception as error:
        if family is None or isinstance(error, BrokenByFamily):
            raise
        is_usable = is_device_usable()
        if is_usable and (is_out_of_memory(error) or _LIBRARY_FAILURE.search(str(error))):
            raise
        raise BrokenByFamily(family, has_lost_device=not is_usable) from error
    if family is not None and not is_device_usable():
        raise BrokenByFamily(family, has_lost_device=True)
