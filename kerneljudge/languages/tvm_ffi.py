"""CUDA and C++ through `tvm_ffi.cpp`. TVM FFI still writes the sources and loads the library; a builder compiles it."""

import ast
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any
from unittest import mock

from kerneljudge.build.request import WITH_HALF_OPERATORS
from kerneljudge.compat import compilers
from kerneljudge.contract import Verdict
from kerneljudge.contract.messages import Message
from kerneljudge.languages.host import Host
from kerneljudge.languages.interface import Language, imports
from kerneljudge.languages.load_inline import build_request
from kerneljudge.protocol import Failure

_PACKAGE = "tvm_ffi"
_STILL_BUILDING = "still-building.so"  # stands for a library's path while precompiling

_SELF_TEST = """
import tvm_ffi.cpp

CUDA = '''
__global__ void twice_kernel(float* x) { x[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }

void twice(tvm::ffi::TensorView x) {
  auto stream = static_cast<cudaStream_t>(TVMFFIEnvGetStream(x.device().device_type, x.device().device_id));
  twice_kernel<<<x.numel() / 256, 256, 0, stream>>>(static_cast<float*>(x.data_ptr()));
}
'''
kernels = tvm_ffi.cpp.load_inline("doubling", cuda_sources=CUDA, functions="twice")

def ModelNew(x):
    kernels.twice(x)
    return x
"""


class TvmFfi(Language):
    self_tests = {_PACKAGE: _SELF_TEST}
    is_tested_on_cpu = False

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._built: set[str] = set()
        self._watched: set[str] = set()
        self._mark: Callable[[], None] | None = None

    def install(self) -> None:
        compilers.wrap(compilers.TVM_FFI_BUILD, self._build)
        compilers.wrap(compilers.TVM_FFI_LOAD, self._load)

    def _build(self, stock: Callable[..., str], /, **arguments: Any) -> str:
        if arguments.get("embed_cubin") or arguments.get("output"):  # a builder makes only plain libraries
            with self.host.compiling():
                path = stock(**arguments)
        else:
            request = build_request(_as_pytorchs(**arguments), self.host.submission.other_files)
            path = str(self.host.build(request) or _STILL_BUILDING)
        self._built.add(path)
        return path

    def _load(self, stock: Callable[..., Any], /, path: str | os.PathLike[str], *args: Any, **kwargs: Any) -> Any:
        if (path := os.fspath(path)) == _STILL_BUILDING:
            return mock.MagicMock()
        module = stock(path, *args, **kwargs)
        if path in self._built:  # TileLang and CuTe DSL load their own libraries this way too
            self._watched.add(path)
            get_function = module.get_function
            module.get_function = lambda *args, **kwargs: self._marked(get_function(*args, **kwargs))
        return module

    def _marked(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """TVM's functions are of a compiled class, which can be neither patched nor seen by a profiling hook."""

        def call(*args: Any) -> Any:
            if (mark := self._mark) is None:
                return function(*args)
            mark()
            try:
                return function(*args)
            finally:
                mark()

        return call

    def detect(self, tree: ast.Module) -> bool:
        return imports(tree, _PACKAGE)

    def precompiling(self, capability: tuple[int, int] | None) -> AbstractContextManager[None]:
        return nullcontext()

    @contextmanager
    def observe(self, mark: Callable[[], None]) -> Iterator[None]:
        self._mark = mark
        try:
            yield
        finally:
            self._mark = None

    def may_launch_unobserved(self) -> bool:
        """A library that TVM FFI did not load may have been loaded with ctypes."""
        return bool(self._built) and (self.host.may_replay or self._built != self._watched)

    def explain(self, error: BaseException) -> Failure | None:
        if isinstance(error, ModuleNotFoundError) and error.name == _PACKAGE:
            message = Message("no_language", language="TVM FFI", extra="tvm-ffi")
            return Failure(verdict=Verdict.UNSUPPORTED, message=message)
        return None


def _as_pytorchs(
    name: str,
    sources: Sequence[str],
    extra_cflags: Sequence[str] | None,
    extra_cuda_cflags: Sequence[str] | None,
    extra_ldflags: Sequence[str] | None,
    extra_include_paths: Sequence[str] | None,
    **_: Any,
) -> dict[str, Any]:
    """Returns the arguments with which `torch.utils.cpp_extension.load` compiles as TVM FFI does."""
    import tvm_ffi
    from tvm_ffi import libinfo

    # The version is among the flags so that a cached library is never used with another release's headers.
    flags = ["-O2", f"-DKERNELJUDGE_TVM_FFI={tvm_ffi.__version__}"]
    headers = [libinfo.find_include_path(), libinfo.find_dlpack_include_path()]
    return {
        "name": name,
        "sources": [os.fspath(source) for source in sources],
        "extra_cflags": [*flags, *(extra_cflags or ())],
        "extra_cuda_cflags": [*flags, *WITH_HALF_OPERATORS, *(extra_cuda_cflags or ())],
        "extra_ldflags": [f"'{libinfo.find_libtvm_ffi()}'", *(extra_ldflags or ())],
        "extra_include_paths": [*headers, *map(os.fspath, extra_include_paths or ())],
        "with_cuda": None,
    }
