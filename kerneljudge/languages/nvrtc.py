"""CUDA in a string, compiled by NVRTC through `torch.cuda._compile_kernel`. PyTorch keeps no cache, so this does."""

import ast
import hashlib
import inspect
import pickle
import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from kerneljudge.compat import compilers
from kerneljudge.languages.jit import JitLanguage

_SELF_TEST = """
import torch

CUDA = '''
__global__ void twice(float* x) {
  x[blockIdx.x * blockDim.x + threadIdx.x] *= 2;
}
'''
twice = torch.cuda._compile_kernel(CUDA, "twice")

def ModelNew(x):
    twice(grid=(x.numel() // 256, 1, 1), block=(256, 1, 1), args=[x])
    return x
"""


class Nvrtc(JitLanguage):
    title = "NVRTC"
    package = compilers.NVRTC_MODULE
    hooks = compilers.NVRTC
    cache = ".nvrtc"
    self_tests = {"nvrtc": _SELF_TEST}

    _last = ("", "")  # the name and the code of the kernel that was compiled last

    def install(self) -> None:
        super().install()
        compilers.wrap(compilers.NVRTC_COMPILE, self._compile_once)
        compilers.wrap(compilers.NVRTC_BY_BINDINGS, self._compile_by_bindings)
        if self.lacks_device:
            kernel = pkgutil.resolve_name(compilers.NVRTC_KERNEL)
            compilers.wrap(compilers.NVRTC_LOAD, lambda _, binary, names: {name: kernel(None, None) for name in names})

    def _compile_once(self, stock: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        arguments = inspect.signature(stock).bind(*args, **kwargs).arguments
        self._last = (f"{arguments['kernel_name']}.cu", arguments["kernel_source"])
        self._has_compiled = True
        saved = Path.home() / self.cache / hashlib.sha256(ascii(arguments).encode()).hexdigest()
        if saved.exists():
            return pickle.loads(saved.read_bytes())  # this submission's own precompiling wrote it
        if self.lacks_device and not arguments.get("compute_capability"):
            arguments["compute_capability"] = "{}{}".format(*self.capability)
        compiled = stock(**arguments)
        if self.host.is_precompiling:
            saved.parent.mkdir(exist_ok=True)
            saved.write_bytes(pickle.dumps(compiled))
        return compiled

    def _compile_by_bindings(self, stock: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """A file that calls NVRTC itself launches through the driver, where nothing watches."""
        self.has_unwatched_kernels = True
        with self.host.compiling():
            return stock(*args, **kwargs)

    def detect(self, tree: ast.Module) -> bool:
        return "_compile_kernel" in self.host.source

    def is_lack_of_gpu(self, error: BaseException) -> bool:
        return self._has_compiled and super().is_lack_of_gpu(error)  # PyTorch has other uses for that module

    def describe(self, error: BaseException) -> tuple[str, int | None]:
        return self.describe_cuda(str(error), *self._last)
