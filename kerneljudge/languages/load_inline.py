"""CUDA and C++ through `torch.utils.cpp_extension`. PyTorch still writes the sources; a builder compiles them."""

import ast
import functools
import gc
import inspect
import os
import re
import subprocess
import sys
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

from kerneljudge.build.request import BuildRequest, included_by
from kerneljudge.compat.compilers import operator_count
from kerneljudge.compat.cpp_extension import load_library, replace_compiler
from kerneljudge.contract import Verdict
from kerneljudge.contract.messages import Message
from kerneljudge.languages.host import BuildFailed, Host
from kerneljudge.languages.interface import Language
from kerneljudge.languages.private_tmp import redirected
from kerneljudge.protocol import Failure

_HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".cuh", ".inc")

_CPP_SELF_TEST = """
from torch.utils.cpp_extension import load_inline

kernels = load_inline("doubling", "torch::Tensor twice(torch::Tensor x) { return x + x; }", functions="twice")

def ModelNew(x):
    return kernels.twice(x)
"""
_CUDA_SELF_TEST = """
from torch.utils.cpp_extension import load_inline

CUDA = '''
__global__ void twice_kernel(float* x) { x[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }

torch::Tensor twice(torch::Tensor x) {
  twice_kernel<<<x.numel() / 256, 256>>>(x.data_ptr<float>());
  return x;
}
'''
kernels = load_inline("doubling", "torch::Tensor twice(torch::Tensor x);", CUDA, functions="twice")

def ModelNew(x):
    return kernels.twice(x)
"""


class UndefinedSymbol(ImportError):
    pass


class LoadInline(Language):
    self_tests = {"cpp": _CPP_SELF_TEST, "cuda": _CUDA_SELF_TEST}

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._variants: defaultdict[str, list[BuildRequest]] = defaultdict(list)
        self._loaded: dict[str, Any] = {}
        self._has_registered_operators = False

    def install(self) -> None:
        os.environ.pop("TORCH_CUDA_ARCH_LIST", None)  # the builder has the judge's, so any value here is the file's own
        replace_compiler(self._compile_and_load)

    def _compile_and_load(self, arguments: Mapping[str, Any]) -> Any:
        request = build_request(arguments, self.host.submission.other_files)
        # As in PyTorch, a name used again for other sources gets a suffix, and the same sources are loaded once.
        known = self._variants[request.name]
        if request not in known:
            known.append(request)
        name = f"{request.name}_v{version}" if (version := known.index(request)) else request.name
        if name not in self._loaded:
            library = self.host.build(request.model_copy(update={"name": name}))
            operators = operator_count()
            self._loaded[name] = _load(library, arguments["is_python_module"]) if library else mock.MagicMock()
            self._has_registered_operators |= operator_count() > operators
        return self._loaded[name]

    def detect(self, tree: ast.Module) -> bool:
        return "cpp_extension" in self.host.source

    def precompiling(self, capability: tuple[int, int] | None) -> AbstractContextManager[None]:
        """Running the file is enough. It starts the builds, and the supervisor keeps the libraries."""
        return nullcontext()

    @contextmanager
    def observe(self, mark: Callable[[], None]) -> Iterator[None]:
        """Uses Python's profiling hook, so that the functions themselves are left as they are for the timed calls."""
        functions = set(map(id, self._functions()))

        def on_event(_: object, event: str, called: object) -> None:
            if event[0] == "c" and id(called) in functions:
                mark()

        before, for_new_threads = sys.getprofile(), threading.getprofile()
        if functions:
            sys.setprofile(on_event)
            threading.setprofile(on_event)
        try:
            yield
        finally:
            sys.setprofile(before)
            threading.setprofile(for_new_threads)

    def _functions(self) -> list[object]:
        modules = [module for module in self._loaded.values() if isinstance(module, ModuleType)]
        return [value for module in modules for value in vars(module).values() if inspect.isbuiltin(value)]

    def may_launch_unobserved(self) -> bool:
        """The hook misses ctypes, PyTorch's dispatcher, `functools.partial`, and threads that were running already."""
        return bool(self._loaded) and (
            self.host.may_replay
            or self._has_registered_operators
            or threading.active_count() > 1
            or any(not isinstance(loaded, ModuleType) for loaded in self._loaded.values())
            or any(isinstance(holder, functools.partial) for holder in gc.get_referrers(*self._functions()))
        )

    def explain(self, error: BaseException) -> Failure | None:
        if isinstance(error, BuildFailed):
            return Failure(verdict=Verdict.COMPILE_ERROR, message=Message("build_failed"), from_build=True)
        if not isinstance(error, UndefinedSymbol):
            return None
        source = self.host.source
        name = re.split(r"[(<]", str(error))[0].rpartition("::")[2]
        declaration = re.search(rf"\b{re.escape(name)}\s*\([^{{}};]*\)\s*;", source)
        return Failure(
            verdict=Verdict.COMPILE_ERROR,
            message=Message("undefined_symbol", symbol=str(error)[:2000]),
            line=source.count("\n", 0, declaration.start()) + 1 if declaration else None,
        )


def build_request(arguments: Mapping[str, Any], submitted: Mapping[str, str]) -> BuildRequest:
    """`arguments` are those of PyTorch's `load`, and `submitted` has the submission's other files."""
    sources = [Path(redirected(source)).resolve() for source in arguments["sources"]]
    includes = [Path(redirected(path.strip())).resolve() for path in arguments["extra_include_paths"] or ()]
    # The builder has a scratch folder of its own, so headers that the submission wrote must travel with the request.
    scratch = Path(tempfile.gettempdir())
    own = [folder for folder in (*includes, *(path.parent for path in sources)) if folder.is_relative_to(scratch)]
    headers = sorted(path for folder in own for path in folder.glob("*") if path.suffix in _HEADER_SUFFIXES)
    with_cuda = arguments["with_cuda"]
    # The submission's own files keep their paths, so that they include each other as they did in its folder.
    paths = {scratch / path: path for path in submitted}
    folders = {scratch / folder: str(folder) for path in submitted for folder in Path(path).parents}
    units = {paths.get(path, path.name): path.read_text(encoding="utf-8") for path in sources}
    written = {path.name: path.read_text(encoding="utf-8") for path in headers if path not in paths}
    others = {path: text for path, text in submitted.items() if path not in units and not path.endswith(".py")}
    included = included_by([*units.values(), *written.values()], others)
    include_paths = [folders.get(folder, ".") if folder in own else str(folder) for folder in includes]
    return BuildRequest(
        name=arguments["name"],
        units=units,
        headers=included | written,
        cflags=tuple(arguments["extra_cflags"] or ()),
        cuda_cflags=tuple(arguments["extra_cuda_cflags"] or ()),
        ldflags=tuple(arguments["extra_ldflags"] or ()),
        include_paths=(*include_paths, ".") if submitted else tuple(include_paths),
        architectures=os.environ.get("TORCH_CUDA_ARCH_LIST", ""),
        with_cuda=any(path.suffix in (".cu", ".cuh") for path in sources) if with_cuda is None else bool(with_cuda),
    )


def _load(library: Path, is_python_module: bool) -> Any:
    try:
        return load_library(library, is_python_module=is_python_module)
    except ImportError as error:
        if symbol := re.search(r"undefined symbol: (\w+)", str(error)):
            readable = subprocess.run(["c++filt", symbol[1]], capture_output=True, text=True, check=False).stdout
            raise UndefinedSymbol(readable.strip().replace("kj::", "at::") or symbol[1]) from error
        raise
