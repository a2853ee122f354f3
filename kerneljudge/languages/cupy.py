"""CuPy. Its raw, elementwise and reduction kernels count as the submission's own, and its library's do not.

With no device, a raw kernel or module is compiled as it is made, since CuPy cannot take a tensor that has no data.
"""

import sys
from types import ModuleType
from typing import Any

from kerneljudge.compat import compilers
from kerneljudge.compat.imports import after_import
from kerneljudge.languages.jit import JitLanguage

_SELF_TEST = """
import cupy

CUDA = '''
extern "C" __global__ void twice(float* x) {
  x[blockIdx.x * blockDim.x + threadIdx.x] *= 2;
}
'''
twice = cupy.RawKernel(CUDA, "twice")

def ModelNew(x):
    twice((x.numel() // 256,), (256,), (cupy.from_dlpack(x),))
    return x
"""


class CuPy(JitLanguage):
    title = "CuPy"
    package = "cupy"
    extra = "cupy"
    hooks = compilers.CUPY
    cache = ".cupy/kernel_cache"
    self_tests = {"cupy": _SELF_TEST}

    def install(self) -> None:
        after_import("cupy", self._subclass_kernels)
        super().install()
        if self.lacks_device:
            compilers.wrap(compilers.CUPY_ARCHITECTURE, lambda _: "{}{}".format(*self.capability))
            compilers.wrap(
                compilers.CUPY_TARGET, lambda _, arch=None: ("-arch=sm_{}{}".format(*self.capability), "cubin")
            )

    def _subclass_kernels(self, cupy: ModuleType) -> None:
        """CuPy's own classes are compiled, and cannot be patched. Its library goes on using them."""
        language = self
        for name in compilers.CUPY_KERNELS:
            setattr(cupy, name, type(name, (getattr(cupy, name),), {}))

        class RawKernel(cupy.RawKernel):  # type: ignore[name-defined,misc]
            def __init__(self, code: str, name: str, options: tuple[str, ...] = (), *args: Any, **kwargs: Any) -> None:
                super().__init__(code, name, options, *args, **kwargs)
                if language.lacks_device:
                    compilers.compile_for_cupy(cupy, code, **kwargs | {"options": options, "backend": self.backend})

        class RawModule(cupy.RawModule):  # type: ignore[name-defined,misc]
            def __init__(self, code: str | None = None, **kwargs: Any) -> None:
                super().__init__(code, **kwargs)
                if language.lacks_device and code:
                    compilers.compile_for_cupy(cupy, code, **kwargs)

            def get_function(self, name: str) -> Any:
                language.has_unwatched_kernels = True  # the kernel is of CuPy's own class
                return super().get_function(name)

        vars(cupy).update(RawKernel=RawKernel, RawModule=RawModule)

    def describe(self, error: BaseException) -> tuple[str, int | None]:
        compile_exception = sys.modules["cupy.cuda.compiler"].CompileException
        if not isinstance(error, compile_exception):
            return super().describe(error)
        return self.describe_cuda(str(error), error.name, error.source)
