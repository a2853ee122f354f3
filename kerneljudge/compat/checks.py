"""The private parts of PyTorch and Triton that the judge relies on, and whether the installed releases have them."""

import inspect
import pkgutil
from dataclasses import dataclass

from kerneljudge.compat import compilers


@dataclass(frozen=True)
class PrivatePart:
    name: str  # as `module:attribute`
    purpose: str
    parameters: tuple[str, ...] = ()  # those of a function that the judge reads or passes by name

    @property
    def package(self) -> str:
        return self.name.partition(":")[0].partition(".")[0]

    def fault(self) -> str | None:
        """How the installed release differs from what the judge expects, if it does."""
        try:
            found = pkgutil.resolve_name(self.name)
        except (ImportError, AttributeError) as error:
            return f"It is needed to {self.purpose}, and is gone: {error}."
        for parameter in self.parameters:
            if parameter not in inspect.signature(found).parameters:
                return f"It is needed to {self.purpose}, and no longer takes `{parameter}`."
        return None


_EXTENSIONS = "torch.utils.cpp_extension"
_CALLBACKS = "torch._dynamo.callback:callback_handler"
_BUILD_OPTIONS = ("extra_cflags", "extra_cuda_cflags", "extra_ldflags", "extra_include_paths", "with_cuda")

PRIVATE_PARTS = (
    PrivatePart(
        f"{_EXTENSIONS}:_jit_compile",
        "send extensions to a builder",
        ("name", "sources", "is_python_module", *_BUILD_OPTIONS),
    ),
    PrivatePart(f"{_EXTENSIONS}:_import_module_from_library", "build and load an extension in separate processes"),
    PrivatePart(f"{_EXTENSIONS}:_write_ninja_file_to_build_library", "find the C++ standard that PyTorch needs"),
    PrivatePart(f"{_EXTENSIONS}:remove_extension_h_precompiler_headers", "keep load_inline out of PyTorch's folder"),
    PrivatePart(f"{_EXTENSIONS}:JIT_EXTENSION_VERSIONER.entries", "build one name twice"),
    PrivatePart(f"{_CALLBACKS}.register_start_callback", "count torch.compile's time as compiling"),
    PrivatePart(f"{_CALLBACKS}.register_end_callback", "count torch.compile's time as compiling"),
    PrivatePart(f"{_CALLBACKS}.clear", "go on counting after torch.compiler.reset"),
    PrivatePart("torch._dynamo.exc:get_real_stack", "find the faulty line under torch.compile"),
    PrivatePart("torch.cuda:_lazy_init", "tell that a file needs a GPU"),
    PrivatePart("torch._C:_set_fp32_precision_setter", "keep both switches for TF32 in step"),
    PrivatePart("torch._C:_dispatch_get_all_op_names", "tell that an extension has registered operators"),
    PrivatePart("torch.cuda:_compile_kernel", "compile CUDA with NVRTC"),
    PrivatePart("torch.cuda:_sleep", "keep the GPU busy while calls are queued"),
    PrivatePart("torch._C:_nn._parse_to", "move a model to a GPU that is not there"),
    PrivatePart("torch.utils._python_dispatch:TorchDispatchMode._should_skip_dynamo", "watch operators"),
    PrivatePart("torch.utils._pytree:tree_leaves", "find the tensors among an operator's arguments"),
    PrivatePart("torch.utils._pytree:tree_map_only", "cast a reference's inputs"),
    PrivatePart("triton.compiler:compile", "count and defer the compiling of kernels"),
    PrivatePart("triton:JITFunction.run", "watch launches, and compile without launching", ("warmup",)),
    PrivatePart("triton.runtime.interpreter:InterpretedFunction.run", "watch launches without a GPU"),
    PrivatePart("triton.runtime.interpreter:_patch_lang_tensor", "interpret loops", ("tensor", "scope")),
    PrivatePart("triton.runtime.autotuner:Autotuner.prune_configs", "choose a configuration without a GPU"),
    PrivatePart("triton.runtime.build:_build", "count the building of launchers as compiling"),
    PrivatePart("triton.runtime.cache:triton_key", "hash Triton's files once for all sandboxes"),
    PrivatePart("triton.runtime:driver.set_active", "compile kernels without a GPU"),
    PrivatePart("triton.backends.compiler:GPUTarget", "compile kernels without a GPU", ("arch", "warp_size")),
    PrivatePart("triton.backends.nvidia.driver:CudaDriver.get_benchmarker", "shorten autotuning"),
    PrivatePart("triton.backends.nvidia.driver:CudaLauncher", "build launchers ahead", ("src", "metadata")),
    PrivatePart("triton.backends.nvidia.driver:CudaUtils", "prebuild Triton's driver module"),
)
# These are checked for a GPU alone, since their packages take seconds to import.
COMPILERS_PARTS = tuple(PrivatePart(name, "count its compiling, and see its launches") for name in compilers.ALL_PARTS)
