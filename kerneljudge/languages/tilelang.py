"""TileLang. It writes CUDA and has nvcc compile it, which needs no device, so its cache is filled ahead."""

import os
from typing import Any

import torch

from kerneljudge.compat import compilers
from kerneljudge.languages.jit import JitLanguage, passes_through

_SELF_TEST = """
import tilelang
import tilelang.language as T

@tilelang.jit(out_idx=[1])
def twice(n):
    @T.prim_func
    def kernel(x: T.Tensor((n,), "float32"), y: T.Tensor((n,), "float32")):
        with T.Kernel(n // 256, threads=256) as block:
            for i in T.Parallel(256):
                y[block * 256 + i] = 2 * x[block * 256 + i]
    return kernel

def ModelNew(x):
    return twice(x.numel())(x)
"""


class TileLang(JitLanguage):
    title = "TileLang"
    package = "tilelang"
    extra = "tilelang"
    hooks = compilers.TILELANG
    cache = ".tilelang/cache"
    self_tests = {"tilelang": _SELF_TEST}

    def install(self) -> None:
        super().install()
        os.environ["TILELANG_PRINT_ON_COMPILATION"] = "0"
        if self.is_on_cpu:  # while precompiling, PyTorch claims the GPU, and TileLang asks PyTorch
            os.environ["TILELANG_DEFAULT_TARGET"] = "cuda"
            compilers.wrap(compilers.TILELANG_ARCHITECTURE, lambda _: "sm_{}{}a".format(*self.capability))

    def made_up_outputs(self, kernel: Any) -> Any:
        """A size that is a symbol raises here, which ends precompiling with this kernel done."""
        made = (kernel.params[at] for at in kernel.adapter.result_idx)
        outputs = [torch.empty([*map(int, each.shape)], dtype=each.torch_dtype(), device="meta") for each in made]
        return outputs[0] if len(outputs) == 1 else outputs

    def is_compile_error(self, error: BaseException) -> bool:
        """A kernel is traced as it is defined."""
        return passes_through(error, "tilelang.language")
