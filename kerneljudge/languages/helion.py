"""Helion, which turns PyTorch's operators on tiles into Triton. Triton's language watches the launches.

It is not precompiled, since its tracer needs the device's own tensors. On a CPU, Triton's interpreter runs it.
"""

import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from kerneljudge.compat import compilers
from kerneljudge.compat import triton as triton_internals
from kerneljudge.compat.imports import after_import
from kerneljudge.languages.jit import JitLanguage

_SETTINGS = {
    "HELION_AUTOTUNE_EFFORT": "none",  # its search takes many minutes
    # It would try a kernel's `configs` in other processes, where the judge does not count compiling as building.
    "HELION_AUTOTUNE_PRECOMPILE": "0",
    "HELION_AUTOTUNE_BENCHMARK_SUBPROCESS": "0",
    "HELION_AUTOTUNE_PROGRESS_BAR": "0",
}

_SELF_TEST = """
import helion
import helion.language as hl
import torch

@helion.kernel(config=helion.Config(block_sizes=[1024]))
def twice(x):
    y = torch.empty_like(x)
    for tile in hl.tile(x.size(0)):
        y[tile] = 2 * x[tile]
    return y

def ModelNew(x):
    return twice(x)
"""


class Helion(JitLanguage):
    title = "Helion"
    package = "helion"
    extra = "helion"
    hooks = compilers.HELION
    self_tests = {"helion": _SELF_TEST}
    is_interpreted_on_cpu = True

    def install(self) -> None:
        super().install()
        os.environ.update(_SETTINGS)
        after_import("helion", _keep_tritons_cache)
        if self.is_on_cpu:
            compilers.wrap(compilers.HELION_KERNEL, _with_first_config)

    def is_compile_error(self, error: BaseException) -> bool:
        return "helion.exc" in sys.modules and isinstance(error, sys.modules["helion.exc"].Base)

    def is_lack_of_gpu(self, error: BaseException) -> bool:
        return False

    def describe(self, error: BaseException) -> tuple[str, int | None]:
        place = getattr(error, "location", None)
        line = self.host.line_of(place.filename, place.lineno) if place else None
        return str(error).partition("\nWhile processing:")[0], line


def _with_first_config(initialize: Callable[..., None], kernel: Any, /, *args: Any, **kwargs: Any) -> None:
    """Choosing among several needs a GPU."""
    initialize(kernel, *args, **kwargs)
    kernel.configs = kernel.configs[:1]


def _keep_tritons_cache(_: ModuleType) -> None:
    """Helion would move it, and leave behind what was built ahead."""
    os.environ["TRITON_CACHE_DIR"] = str(triton_internals.cache_folder())
