"""Watches one untimed call for the submission's own kernels and its memory. The submission could forge both."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from kerneljudge.contract import CustomKernels
from kerneljudge.devices.interface import Mark, PlayerSide
from kerneljudge.languages.host import Host
from kerneljudge.protocol import PeakMemory

_MAX_MARKS = 2000
# Compilers that the judge has no language for, and whose kernels it therefore cannot see.
_OTHER_COMPILERS = ("numba", "pycuda")


@contextmanager
def observing(host: Host, side: PlayerSide) -> Iterator[None]:
    languages = host.languages.values()
    marks: list[Mark | None] = []
    count = 0

    def mark() -> None:
        """Called before and after each of the submission's kernels."""
        nonlocal count
        if (count := count + 1) <= _MAX_MARKS:
            marks.append(side.mark())

    with ExitStack() as watching:
        for language in languages:
            watching.enter_context(language.observe(mark))
        side.peak_bytes()
        side.get_ahead()
        began = side.mark()
        yield
        ended = side.mark()
    share = None
    if (peak_bytes := side.peak_bytes()) is not None and host.foreign_bytes is not None:
        host.tell(PeakMemory(nbytes=max(peak_bytes, 0) + host.foreign_bytes))
    if began and ended and count <= _MAX_MARKS and all(marks):
        try:
            times = [side.between(began, each) for each in marks if each]
            inside = sum(end - start for start, end in zip(times[::2], times[1::2], strict=True))
            share = round(min(max(inside / side.between(began, ended), 0), 1), 3)
        except (ZeroDivisionError, ValueError) as error:
            host.log_fallback("the share of custom kernels was not measured", error)
    if count:
        host.tell(CustomKernels(ran=True, share=share))
    elif sys.modules.keys() & _OTHER_COMPILERS or any(language.may_launch_unobserved() for language in languages):
        host.tell(CustomKernels(ran=None))
    else:
        host.tell(CustomKernels(ran=False, share=0))
