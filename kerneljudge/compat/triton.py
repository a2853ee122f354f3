"""Triton's private parts: its compiler's hooks, its driver, its interpreter and the layout of its cache."""

import importlib
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch

try:
    import triton
    import triton.runtime.build
    from triton.backends.compiler import GPUTarget
    from triton.backends.nvidia.driver import CudaDriver, CudaLauncher, CudaUtils
    from triton.runtime.cache import triton_key
    from triton.runtime.interpreter import InterpretedFunction

    IS_INSTALLED = True
except ModuleNotFoundError:  # a CPU build of PyTorch does not bring it
    IS_INSTALLED = False

logger = logging.getLogger(__name__)

Job = Callable[[], object]
Benchmarker = Callable[[Job, Sequence[float]], list[float]]
_Guard = Callable[[], AbstractContextManager[object]]


def warm_up() -> None:
    """Hashes Triton's own files, and imports what a first launch or the meta device would."""
    triton_key()
    for name in ("torch._dynamo", "triton.compiler.code_generator", "triton.experimental.gluon"):
        try:
            importlib.import_module(name)
        except ImportError as error:
            logger.warning("%s cannot be imported ahead: %s", name, error)


def report_compiling(compiling: _Guard, on_launch: Callable[[], object]) -> None:
    """Kernels and launchers are compiled within `compiling`. `on_launch` precedes a kernel's first run."""
    stock_compile = triton.compiler.compile
    stock_build = triton.runtime.build._build
    stock_interpret = InterpretedFunction.run

    def compile_kernel(*args: Any, **kwargs: Any) -> Any:
        with compiling():
            kernel = stock_compile(*args, **kwargs)
        on_launch()
        return kernel

    def build_module(*args: Any, **kwargs: Any) -> Any:
        with compiling():
            return stock_build(*args, **kwargs)

    def interpret(*args: Any, **kwargs: Any) -> Any:
        on_launch()
        return stock_interpret(*args, **kwargs)

    triton.compiler.compile = compile_kernel
    triton.runtime.build._build = build_module
    InterpretedFunction.run = interpret


def report_kernels(on_definition: Callable[[str], None]) -> None:
    """`on_definition` is told the file of each kernel that is defined from here on."""

    def reporting(initialize: Callable[..., None]) -> Callable[..., None]:
        def reported(self: object, fn: Any, *args: Any, **kwargs: Any) -> None:
            initialize(self, fn, *args, **kwargs)
            on_definition(fn.__code__.co_filename)

        return reported

    for kind in (triton.JITFunction, InterpretedFunction):
        kind.__init__ = reporting(kind.__init__)


def autotune_with(benchmarker: Benchmarker) -> None:
    CudaDriver.get_benchmarker = lambda _: benchmarker


def adapt_interpreter() -> None:
    """Has autotuning take the first configuration that pruning leaves, since timing needs a GPU, and mends loops."""
    interpreter = triton.runtime.interpreter
    stock_autotune = triton.autotune
    stock_patch = interpreter._patch_lang_tensor

    def autotune_untimed(configs: Any, *args: Any, **kwargs: Any) -> Any:
        decorate = stock_autotune(configs, *args, **kwargs)

        def untimed(kernel: Any) -> Any:
            tuner = decorate(kernel)
            stock_prune = tuner.prune_configs
            tuner.prune_configs = lambda given: list(stock_prune(given))[:1]
            tuner._bench = lambda *_, **__: [0.0]  # older releases time even a single configuration
            tuner.cache_results = False
            return tuner

        return untimed

    def patch(tensor: Any, scope: Any) -> None:
        # Triton 3.6's interpreter takes a loop's bound from an array of one element, which recent NumPy refuses.
        stock_patch(tensor, scope)
        scope.set_attr(tensor, "__index__", lambda self: int(self.handle.data.item()))

    triton.autotune = autotune_untimed
    interpreter._patch_lang_tensor = patch


@contextmanager
def marking_launches(mark: Callable[[], None]) -> Iterator[None]:
    """Within this, `mark` is called before and after each launch."""

    def marking(run: Callable[..., Any]) -> Callable[..., Any]:
        def marked(*args: Any, **kwargs: Any) -> Any:
            mark()
            try:
                return run(*args, **kwargs)
            finally:
                mark()

        return marked

    with ExitStack() as patches:
        for kind in (triton.JITFunction, InterpretedFunction):
            patches.enter_context(mock.patch.object(kind, "run", marking(kind.run)))
        yield


def defer_compiling(capability: tuple[int, int]) -> Callable[[], list[Job]]:
    """For the rest of the process, a launch only notes its kernel, and autotuning notes each configuration.

    Returns a function that lists the jobs which compile all that was noted. None of this needs a GPU.
    """
    stock_compile = triton.compiler.compile
    stock_run = triton.JITFunction.run
    kernels: list[Job] = []
    launchers: dict[str, Job] = {}

    def build_launcher(source: Any) -> None:
        # Triton 3.6 builds a C module for each signature. Only then does it miss the GPU and the kernel's metadata.
        with suppress(AttributeError):
            CudaLauncher(source, None)

    def note_kernel(source: Any, *args: Any, **kwargs: Any) -> object:
        launchers[repr(source.signature)] = partial(build_launcher, source)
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
    return lambda: [*launchers.values(), *kernels]


def build_driver_module(cache: Path) -> None:
    """Builds Triton's own C module into a cache at that folder. It needs NVIDIA's driver library, but no GPU."""
    triton.knobs.cache.dir = str(cache.resolve())
    CudaUtils()


def cache_folder() -> Path:
    folder = Path(triton.knobs.cache.dir)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def relocate_cache(old: str, new: str) -> None:
    """Triton's cache lists each kernel's files by their absolute paths, which differ from sandbox to sandbox."""
    for listing in cache_folder().glob("*/__grp__*.json"):
        listing.write_text(listing.read_text().replace(old, new))
