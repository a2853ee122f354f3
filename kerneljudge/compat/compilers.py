"""The private parts of the compilers that run in a submission's own process, each as `module:attribute`."""

import functools
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import torch

from kerneljudge.compat.imports import after_import


@dataclass(frozen=True)
class Hooks:
    compiling: tuple[str, ...] = ()  # the functions within which it compiles
    launching: tuple[str, ...] = ()  # those that launch the submission's own kernels


NVRTC_MODULE = "torch.cuda._utils"
NVRTC_COMPILE = f"{NVRTC_MODULE}:_nvrtc_compile"
NVRTC_LOAD = f"{NVRTC_MODULE}:_cuda_load_module"
NVRTC_KERNEL = f"{NVRTC_MODULE}:_CudaKernel"
NVRTC_BY_BINDINGS = "cuda.bindings.nvrtc:nvrtcCompileProgram"
NVRTC = Hooks((NVRTC_COMPILE,), (f"{NVRTC_KERNEL}.__call__", "torch.cuda.jiterator:_JittedFunction.__call__"))

CUPY_KERNELS = ("RawKernel", "ElementwiseKernel", "ReductionKernel")
CUPY_ARCHITECTURE = "cupy.cuda.compiler:_get_arch"
CUPY_TARGET = "cupy.cuda.compiler:_get_arch_for_options_for_nvrtc"
CUPY = Hooks(
    ("cupy.cuda.compiler:_compile_module_with_cache",),
    (*(f"cupy:{name}.__call__" for name in CUPY_KERNELS), "cupyx.jit._interface:_JitRawKernel.__call__"),
)

GLUON_LAUNCH = "triton.experimental.gluon._runtime:GluonJITFunction.run"

HELION_KERNEL = "helion.runtime.kernel:Kernel.__init__"
HELION = Hooks(("helion.runtime.kernel:BoundKernel.__init__", "helion.runtime.kernel:BoundKernel.compile_config"))

TILELANG_ARCHITECTURE = "tilelang.cuda.target:_detect_torch_cuda_arch"
TILELANG = Hooks(
    ("tilelang.cache.kernel_cache:KernelCache.cached", "tilelang.jit:JITImpl.compile"),
    ("tilelang.jit.kernel:JITKernel.__call__",),
)

CUTE = Hooks(
    ("cutlass.base_dsl.compiler:CompileCallable._compile", "cutlass.base_dsl.dsl:BaseDSL.compile_and_cache"),
    (
        "cutlass.base_dsl.jit_executor:JitCompiledFunction.run_compiled_program",
        "cutlass.base_dsl.jit_executor:JitExecutor.run_compiled_program",
        "cutlass.cutlass_dsl.tvm_ffi_provider:TVMFFIJitCompiledFunction.__call__",
        "cutlass.cutlass_dsl.tvm_ffi_provider:TVMFFIJitCompiledFunctionWithKwargs.__call__",
    ),
)

CUTE_ERRORS = "cutlass.base_dsl.common"

TVM_FFI_BUILD = "tvm_ffi.cpp.extension:_build_impl"
TVM_FFI_LOAD = "tvm_ffi.module:load_module"

ALL_PARTS = (
    *(name for hooks in (NVRTC, CUPY, HELION, TILELANG, CUTE) for name in (*hooks.compiling, *hooks.launching)),
    *(NVRTC_LOAD, CUPY_ARCHITECTURE, CUPY_TARGET, GLUON_LAUNCH, HELION_KERNEL, TILELANG_ARCHITECTURE),
    *(TVM_FFI_BUILD, TVM_FFI_LOAD),
)


def holder_of(part: str) -> tuple[Any, str]:
    """The module or class that has the part, and its name there."""
    module, _, path = part.partition(":")
    holder, _, name = path.rpartition(".")
    return pkgutil.resolve_name(f"{module}:{holder}"), name


def when_imported(part: str, hook: Callable[[Any, str], None]) -> None:
    """Calls `hook` with the part's holder and its name."""
    after_import(part.partition(":")[0], lambda _: hook(*holder_of(part)))


def wrap(part: str, wrapper: Callable[..., Any]) -> None:
    """Once the part's module is imported, its calls go to `wrapper`, with the stock function first."""
    when_imported(part, lambda holder, name: setattr(holder, name, through(wrapper, getattr(holder, name))))


def through(wrapper: Callable[..., Any], stock: Callable[..., Any]) -> Callable[..., Any]:
    """Returns a plain function, so that a class binds it, which calls `wrapper` with `stock` first."""

    @functools.wraps(stock)
    def call(*args: Any, **kwargs: Any) -> Any:
        return wrapper(stock, *args, **kwargs)

    return call


def compile_for_cupy(
    cupy: ModuleType, code: str, name_expressions: Sequence[str] | None = None, **settings: Any
) -> None:
    """Fills CuPy's cache as the first launch of a raw kernel would, with no device. `settings` are the kernel's."""
    try:
        cupy._core.raw._get_raw_module.__wrapped__(
            code,
            None,
            settings.get("options", ()),
            settings.get("backend", "nvrtc"),
            settings.get("translate_cucomplex", False),
            settings.get("enable_cooperative_groups", False),
            bool(settings.get("jitify")),
            tuple(name_expressions) if name_expressions else None,
            None,
        )
    except cupy.cuda.runtime.CUDARuntimeError:
        return  # It saves the binary, and only then fails to load it.


def operator_count() -> int:
    """It grows when a library that was loaded has registered operators."""
    return len(torch._C._dispatch_get_all_op_names())
