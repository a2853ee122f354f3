"""CUTLASS's CuTe DSL. It is not precompiled: it needs tensors that have memory, and `cute.compile` keeps no cache."""

import os
import sys

from kerneljudge.compat import compilers
from kerneljudge.languages.jit import JitLanguage

_SELF_TEST = """
from cutlass import cute
from cutlass.cute.runtime import from_dlpack

@cute.kernel
def twice(x: cute.Tensor):
    at = cute.arch.block_idx()[0] * 256 + cute.arch.thread_idx()[0]
    x[at] = 2 * x[at]

@cute.jit
def launch(x: cute.Tensor):
    twice(x).launch(grid=(cute.size(x) // 256, 1, 1), block=(256, 1, 1))

compiled = {}

def ModelNew(x):
    if x.shape not in compiled:
        compiled[x.shape] = cute.compile(launch, from_dlpack(x))
    compiled[x.shape](from_dlpack(x))
    return x
"""


class CuTe(JitLanguage):
    title = "CuTe DSL"
    package = "cutlass"
    extra = "cute"
    hooks = compilers.CUTE
    self_tests = {"cute": _SELF_TEST}

    def install(self) -> None:
        super().install()
        if self.is_on_cpu:
            os.environ["CUTE_DSL_ARCH"] = "sm_{}{}a".format(*self.capability)

    def is_compile_error(self, error: BaseException) -> bool:
        """A call of a `cute.jit` function traces it, without `cute.compile`."""
        errors = sys.modules.get(compilers.CUTE_ERRORS)
        return errors is not None and isinstance(error, errors.DSLUserCodeError | errors.DSLOperationBuildError)

    def describe(self, error: BaseException) -> tuple[str, int | None]:
        line = self.host.line_of(getattr(error, "filename", None), getattr(error, "line", None))
        return getattr(error, "message", None) or str(error), line
