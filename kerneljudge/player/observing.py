"""Watches one untimed call for the submission's own kernels and its memory. That is advice, which it can forge."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from kerneljudge.contract import CustomKernels
from kerneljudge.devices.interface import Mark, PlayerSide
from kerneljudge.languages import LANGUAGES
from kerneljudge.languages.host import Host
from kerneljudge.protocol import PeakMemory

_MAX_MARKS = 2000
# What cannot be watched: other compilers' kernels, and indirect calls of an extension's or Triton's.
_OTHER_COMPILERS = re.compile(r"cupy|numba|nvrtc|pycuda|cutlass|tilelang|_compile_kernel|jiterator|\bjax\b")
_INDIRECT = re.compile(r"ctypes|torch\.ops|CUDAGraph|make_graphed|compile\b|partial\b|Thread")


@contextmanager
def observing(host: Host, side: PlayerSide) -> Iterator[None]:
    source = host.source
    marks: list[Mark | None] = []
    count = 0

    def mark() -> None:
        """Called before and after each of the submission's kernels."""
        nonlocal count
        if (count := count + 1) <= _MAX_MARKS:
            marks.append(side.mark())

    with ExitStack() as watching:
        for language in LANGUAGES:
            watching.enter_context(language.observe(host, mark))
        side.peak_bytes()
        side.get_ahead()
        began = side.mark()
        yield
        ended, share = side.mark(), None
    if (peak_bytes := side.peak_bytes()) is not None and host.foreign_bytes is not None:
        host.tell(PeakMemory(nbytes=max(peak_bytes, 0) + host.foreign_bytes))
    if began and ended and count <= _MAX_MARKS and all(marks):
        with suppress(ZeroDivisionError, ValueError):
            times = [side.between(began, each) for each in marks if each]
            inside = sum(end - start for start, end in zip(times[::2], times[1::2], strict=True))
            share = round(min(max(inside / side.between(began, ended), 0), 1), 3)
    has_own = host.extensions or "triton" in source
    if count:
        host.tell(CustomKernels(ran=True, share=share))
    elif _OTHER_COMPILERS.search(source) or (has_own and _INDIRECT.search(source)):
        host.tell(CustomKernels(ran=None))
    else:
        host.tell(CustomKernels(ran=False, share=0))
