"""Triton. It compiles in the player's process; without a GPU its kernels run in its interpreter."""

import functools
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock

import torch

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

_TUNING_MS = 10  # some 100 runs of a short kernel
_LONG_MS = 1  # from which the host's clock is good to a percent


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
    CudaDriver.get_benchmarker = lambda _: _time_configuration
    if triton.knobs.runtime.interpret:
        triton.autotune = autotune_untimed  # choosing among configurations needs a GPU
        _mend_loop_bounds()


def _mend_loop_bounds() -> None:
    """Triton 3.6's interpreter takes a loop's bound from an array of one element, which recent NumPy refuses."""
    interpreter = triton.runtime.interpreter
    stock_patch = interpreter._patch_lang_tensor

    def patch(tensor: Any, scope: Any) -> None:
        stock_patch(tensor, scope)
        scope.set_attr(tensor, "__index__", lambda self: int(self.handle.data.item()))

    interpreter._patch_lang_tensor = patch


@contextmanager
def observe(host: Host, mark: Callable[[], None]) -> Iterator[None]:
    def marking(run: Callable[..., Any]) -> Callable[..., Any]:
        def marked(*args: Any, **kwargs: Any) -> Any:
            mark()
            try:
                return run(*args, **kwargs)
            finally:
                mark()

        return marked

    with ExitStack() as patches:
        for kind in (triton.JITFunction, InterpretedFunction) if triton else ():
            patches.enter_context(mock.patch.object(kind, "run", marking(kind.run)))
        yield


def _time_configuration(launch: Callable[[], object], quantiles: Sequence[float]) -> list[float]:
    """In milliseconds. Triton would spend 125 ms and at least eight runs on each, all with the device held."""

    def run_ms() -> float:
        torch.cuda.synchronize()
        launch()
        launched = time.perf_counter()  # after any compiling
        torch.cuda.synchronize()
        return (time.perf_counter() - launched) * 1000

    if (first_ms := run_ms()) > _TUNING_MS:
        return [first_ms for _ in quantiles]
    if first_ms > _LONG_MS and (best_ms := min(first_ms, run_ms(), run_ms())) > _LONG_MS:
        return [best_ms for _ in quantiles]
    times_ms: list[float] = triton.testing.do_bench(launch, warmup=2, rep=_TUNING_MS, quantiles=quantiles)
    return times_ms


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
