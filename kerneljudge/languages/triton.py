"""Triton. It compiles in the player's process; without a GPU its kernels run in its interpreter."""

import functools
from typing import Any

from kerneljudge.build.diagnostics import locate
from kerneljudge.contract import Verdict
from kerneljudge.languages.host import Host
from kerneljudge.protocol import Failure, Launched

try:
    import triton
    from triton.backends.nvidia.driver import CudaDriver
    from triton.compiler.errors import CompilationError
    from triton.runtime.errors import OutOfResources, PTXASError
    from triton.runtime.interpreter import InterpretedFunction
except ModuleNotFoundError:  # a CPU build of PyTorch does not bring it
    triton = None

# Triton spends 125 ms on each configuration, all with the device held. This is still some 100 runs of a short kernel.
_TUNING_MS = {"warmup": 2, "rep": 10}


def install(host: Host) -> None:
    if triton is None or host.rehearsing:
        return
    stock_compile, stock_interpret, stock_autotune = triton.compiler.compile, InterpretedFunction.run, triton.autotune
    report_launch = functools.cache(lambda: host.tell(Launched()))

    def compile_kernel(*args: Any, **kwargs: Any) -> Any:
        with host.compiling():
            kernel = stock_compile(*args, **kwargs)
        report_launch()
        return kernel

    def interpret(*args: Any, **kwargs: Any) -> Any:
        report_launch()
        return stock_interpret(*args, **kwargs)

    def autotune_untimed(configs: Any, *args: Any, **kwargs: Any) -> Any:
        return stock_autotune(list(configs)[:1], *args, **kwargs)

    triton.compiler.compile, InterpretedFunction.run = compile_kernel, interpret
    CudaDriver.get_benchmarker = lambda _: functools.partial(triton.testing.do_bench, **_TUNING_MS)
    if triton.knobs.runtime.interpret:
        triton.autotune = autotune_untimed  # choosing among configurations needs a GPU


def explain(error: BaseException, source: str) -> Failure | None:
    if triton is None or not isinstance(error, CompilationError | OutOfResources | PTXASError):
        return None
    # There is one error for each kernel on the way to the fault, and then its cause.
    line = None
    while isinstance(error, CompilationError):
        if error.src and hasattr(error.node, "lineno"):
            line = locate(error.src.split("\n"), error.node.lineno, source) or line
        if error.__cause__ is None:
            break
        error = error.__cause__
    reason = getattr(error, "error_message", None) or str(error) or type(error).__name__
    return Failure(
        verdict=Verdict.COMPILE_ERROR, message=f"Triton cannot compile the kernel: {reason[:2000]}", line=line
    )
