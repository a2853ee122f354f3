"""Compiles a submission's Triton kernels in its rehearsal, on all cores and with no GPU, for the player to find cached.

The cache goes only to the same submission's players. Whatever is missing from it, they compile as usual.
"""

import importlib
import multiprocessing
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

import torch

from kerneljudge.build import archive
from kerneljudge.languages.host import Host
from kerneljudge.protocol import Compiled

try:
    import triton
    from triton.backends.compiler import GPUTarget
    from triton.backends.nvidia.driver import CudaLauncher, CudaUtils
    from triton.runtime.cache import triton_key
except ModuleNotFoundError:  # a CPU build of PyTorch does not bring it
    triton = None

_PLACEHOLDER = "<cache>"
_MAX_PROCESSES = 12  # the sandbox counts their shared memory once for each

if triton is not None and not triton.knobs.runtime.interpret:
    # In the fork server, so once: hashing Triton's own files, and what a first launch or the meta device would import.
    triton_key()
    for name in ("torch._dynamo", "triton.compiler.code_generator", "triton.experimental.gluon"):
        with suppress(ImportError):
            importlib.import_module(name)


def make_driver_module(target: Path) -> None:
    """Triton's own C module, for the kit."""
    if triton is not None:
        triton.knobs.cache.dir = str(target.resolve())
        CudaUtils()


@contextmanager
def compiling_ahead(host: Host, capability: tuple[int, int]) -> Iterator[None]:
    """Within this, launching a kernel only notes it, to be compiled at the end. Autotuning notes each configuration."""
    if triton is None:
        yield
        return
    stock_compile, stock_run = triton.compiler.compile, triton.JITFunction.run
    kernels: list[Callable[[], object]] = []
    launchers: dict[str, Callable[[], object]] = {}  # Triton 3.6 builds a C module for each, and then misses the GPU

    def note_kernel(source: Any, *args: Any, **kwargs: Any) -> object:
        launchers[repr(source.signature)] = partial(CudaLauncher, source, None)
        kernels.append(partial(stock_compile, source, *args, **kwargs))
        return object()

    def try_configuration(launch: Any, quantiles: Any) -> list[float]:
        launch()
        return [0.0 for _ in quantiles]

    triton.compiler.compile = note_kernel
    triton.JITFunction.run = lambda *args, **kwargs: stock_run(*args, **{**kwargs, "warmup": True})
    triton.runtime.driver.set_active(
        SimpleNamespace(
            get_current_device=lambda: 0,
            get_current_stream=lambda _: 0,
            get_current_target=lambda: GPUTarget("cuda", capability[0] * 10 + capability[1], 32),
            get_active_torch_device=lambda: torch.device("cuda", 0),
            get_benchmarker=lambda: try_configuration,
        )
    )
    yield
    if kernels:
        with host.compiling():
            _run_on_all_cores([*launchers.values(), *kernels])
        _relocate(str(_cache()), _PLACEHOLDER)
        with archive.pack(_cache()) as packed:
            host.tell(Compiled(), [packed.fileno()])


def _run_on_all_cores(jobs: Sequence[Callable[[], object]]) -> None:
    """In processes, since much of Triton's compiler holds the interpreter's lock. A pool would need /dev/shm."""

    def run(share: Sequence[Callable[[], object]]) -> None:
        for job in share:
            with suppress(Exception):  # the player will meet the error too, if it matters
                job()

    count = min(len(jobs), len(os.sched_getaffinity(0)), _MAX_PROCESSES)
    workers = [multiprocessing.get_context("fork").Process(target=run, args=[jobs[at::count]]) for at in range(count)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def fill_cache(kit: str | None, rehearsed: IO[bytes] | None) -> None:
    if triton is not None and kit:
        shutil.copytree(kit, _cache(), dirs_exist_ok=True)
    if triton is not None and rehearsed:
        archive.unpack(rehearsed, _cache())
        _relocate(_PLACEHOLDER, str(_cache()))


def _cache() -> Path:
    folder = Path(triton.knobs.cache.dir)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _relocate(old: str, new: str) -> None:
    """Triton lists a kernel's files by their absolute paths."""
    for listing in _cache().glob("*/__grp__*.json"):
        listing.write_text(listing.read_text().replace(old, new))
