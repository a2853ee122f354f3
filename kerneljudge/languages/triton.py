"""Triton. Its kernels are precompiled on all cores with no GPU, and its cache is handed to the submission's players.

A player compiles whatever is missing from that cache. On a CPU the kernels run in Triton's interpreter.
"""

import ast
import functools
import multiprocessing
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

import torch

from kerneljudge import quotas
from kerneljudge.build.diagnostics import SourceMap
from kerneljudge.compat import triton as internals
from kerneljudge.contract import DeviceKind, Verdict
from kerneljudge.contract.messages import Message
from kerneljudge.languages.interface import Language, imports
from kerneljudge.protocol import Failure, Launched

if internals.IS_INSTALLED:
    import triton
    from triton.compiler.errors import CompilationError
    from triton.runtime.errors import OutOfResources, PTXASError

    if not triton.knobs.runtime.interpret:
        internals.warm_up()  # this is the fork server, so every sandbox inherits the work

_TUNING_MS = 10  # enough for some 100 runs of a short kernel
_LONG_MS = 1  # from this length on, the host's clock times a kernel to a percent
_MAX_PROCESSES = 12  # the sandbox counts their shared memory once for each
_CACHE_PLACEHOLDER = "<cache>"

_SELF_TEST = """
import triton
import triton.language as tl

@triton.jit
def twice(x):
    at = x + tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(at, 2 * tl.load(at))

def ModelNew(x):
    twice[(x.numel() // 1024,)](x)
    return x
"""


class Triton(Language):
    self_tests = {"triton": _SELF_TEST}
    is_interpreted_on_cpu = True
    ignores_float_values = True

    _filled_cache: Path | None = None
    _has_own_kernel = False

    @staticmethod
    def prebuild(folder: Path) -> None:
        if internals.IS_INSTALLED:
            internals.build_driver_module(folder)

    def install(self) -> None:
        if not internals.IS_INSTALLED or self.host.is_precompiling:
            return
        launched = Launched(is_interpreted=self.host.task.device is DeviceKind.CPU)
        internals.report_compiling(self.host.compiling, functools.cache(lambda: self.host.tell(launched)))
        internals.report_kernels(self._note_kernel)
        internals.autotune_with(_time_configuration)
        if triton.knobs.runtime.interpret:
            internals.adapt_interpreter()

    def _note_kernel(self, filename: str) -> None:
        self._has_own_kernel |= self.host.line_of(filename, 1) is not None

    def detect(self, tree: ast.Module) -> bool:
        return imports(tree, "triton")

    def precompiling(self, capability: tuple[int, int] | None) -> AbstractContextManager[None] | None:
        return self._compiling_at_the_end(capability) if capability and internals.IS_INSTALLED else None

    @contextmanager
    def _compiling_at_the_end(self, capability: tuple[int, int]) -> Iterator[None]:
        noted = internals.defer_compiling(capability)
        yield
        if jobs := noted():
            with self.host.compiling():
                failures = _run_on_all_cores(jobs)
            if failures:
                self.host.log_fallback(f"{failures} of Triton's {len(jobs)} kernels and launchers did not precompile")
            self._filled_cache = internals.cache_folder()
            internals.relocate_cache(str(self._filled_cache), _CACHE_PLACEHOLDER)

    def artifact(self) -> Path | None:
        return self._filled_cache

    def restore(self, prebuilt: Path | None, artifact: Path | None) -> None:
        if internals.IS_INSTALLED and prebuilt:
            shutil.copytree(prebuilt, internals.cache_folder(), dirs_exist_ok=True)
        if internals.IS_INSTALLED and artifact:
            shutil.copytree(artifact, internals.cache_folder(), copy_function=shutil.move, dirs_exist_ok=True)
            internals.relocate_cache(_CACHE_PLACEHOLDER, str(internals.cache_folder()))

    def observe(self, mark: Callable[[], None]) -> AbstractContextManager[None]:
        return internals.marking_launches(mark) if internals.IS_INSTALLED else nullcontext()

    def may_launch_unobserved(self) -> bool:
        return self._has_own_kernel and self.host.may_replay

    def explain(self, error: BaseException) -> Failure | None:
        if not internals.IS_INSTALLED or not isinstance(error, CompilationError | OutOfResources | PTXASError):
            return None
        # There is one error for each kernel on the way to the fault, and then its cause.
        line = None
        places = SourceMap(self.host.source)
        while isinstance(error, CompilationError):
            if error.src and hasattr(error.node, "lineno"):
                line = places.locate(error.src, error.node.lineno) or line
            if error.__cause__ is None:
                break
            error = error.__cause__
        reason = getattr(error, "error_message", None) or str(error) or type(error).__name__
        message = Message("triton_error", error=reason[:2000])
        return Failure(verdict=Verdict.COMPILE_ERROR, message=message, line=line)


def _run_on_all_cores(jobs: Sequence[internals.Job]) -> int:
    """Returns how many failed. The player meets those errors again, and reports them if they matter.

    It uses processes, since much of Triton's compiler holds the interpreter's lock. A pool would need /dev/shm.
    """

    def run(share: Sequence[internals.Job]) -> None:
        failures = 0
        for job in share:
            try:
                job()
            except Exception:
                failures += 1
        sys.exit(min(failures, 255))

    count = min(len(jobs), quotas.cores(), _MAX_PROCESSES)
    workers = [multiprocessing.get_context("fork").Process(target=run, args=[jobs[at::count]]) for at in range(count)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    return sum(1 if status < 0 else status for worker in workers if (status := worker.exitcode))


def _time_configuration(launch: Callable[[], object], quantiles: Sequence[float]) -> list[float]:
    """Times one of autotuning's choices, in milliseconds. Triton would hold the device for 125 ms or more on each."""

    def run_ms() -> float:
        torch.cuda.synchronize()
        launch()
        launched = time.perf_counter()  # the launch may have had to compile first
        torch.cuda.synchronize()
        return (time.perf_counter() - launched) * 1000

    if (first_ms := run_ms()) > _TUNING_MS:
        return [first_ms for _ in quantiles]
    if first_ms > _LONG_MS and (best_ms := min(first_ms, run_ms(), run_ms())) > _LONG_MS:
        return [best_ms for _ in quantiles]
    times_ms: list[float] = triton.testing.do_bench(launch, warmup=2, rep=_TUNING_MS, quantiles=quantiles)
    return times_ms
