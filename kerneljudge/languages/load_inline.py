"""CUDA and C++ through `torch.utils.cpp_extension`. PyTorch still writes the sources; a builder compiles them."""

import inspect
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

from torch.utils import cpp_extension

from kerneljudge.build.request import BuildRequest
from kerneljudge.contract import Verdict
from kerneljudge.languages.host import BuildFailed, Host
from kerneljudge.languages.private_tmp import redirected
from kerneljudge.protocol import Failure

_HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".cuh", ".inc")


class UndefinedSymbol(ImportError):
    pass


def install(host: Host) -> None:
    stock_load_inline: Any = cpp_extension.load_inline
    stock_compile = cpp_extension._jit_compile
    variants: defaultdict[str, list[BuildRequest]] = defaultdict(list)
    loaded = host.extensions

    @wraps(stock_load_inline)
    def load_inline(*args: Any, **kwargs: Any) -> Any:
        arguments = _bind(stock_load_inline, args, kwargs)
        # Both options would write outside the sandbox.
        return stock_load_inline(**{**arguments, "build_directory": tempfile.mkdtemp(), "use_pch": False})

    def compile_and_load(*args: Any, **kwargs: Any) -> Any:
        arguments = _bind(stock_compile, args, kwargs)
        request = _request(arguments)
        # As in PyTorch, a name used again for other sources gets a suffix, and the same sources are loaded once.
        known = variants[request.name]
        if request not in known:
            known.append(request)
        name = f"{request.name}_v{version}" if (version := known.index(request)) else request.name
        if name not in loaded:
            library = host.build(request.model_copy(update={"name": name}))
            loaded[name] = _load(library, arguments["is_python_module"]) if library else mock.MagicMock()
        return loaded[name]

    vars(cpp_extension).update(
        load_inline=load_inline, _jit_compile=compile_and_load, remove_extension_h_precompiler_headers=lambda: None
    )


@contextmanager
def observe(host: Host, mark: Callable[[], None]) -> Iterator[None]:
    """By Python's profiling hook, so that the functions themselves are left as they are for the timed calls."""
    modules = [module for module in host.extensions.values() if isinstance(module, ModuleType)]
    functions = {id(value) for module in modules for value in vars(module).values() if inspect.isbuiltin(value)}

    def on_event(_: object, event: str, called: object) -> None:
        if event[0] == "c" and id(called) in functions:
            mark()

    before = sys.getprofile()
    sys.setprofile(on_event if functions else before)
    try:
        yield
    finally:
        sys.setprofile(before)


def explain(error: BaseException, source: str) -> Failure | None:
    if isinstance(error, BuildFailed):
        return Failure(verdict=Verdict.COMPILE_ERROR, message="An extension failed to build.", from_build=True)
    if isinstance(error, UndefinedSymbol):
        name = re.split(r"[(<]", str(error))[0].rpartition("::")[2]
        declared = re.compile(rf"\b{re.escape(name)}\s*\([^{{}};]*\)\s*;")
        found = declared.search(source)
        return Failure(
            verdict=Verdict.COMPILE_ERROR,
            message=f"{str(error)[:2000]} is declared but not defined. Check that both have the same parameter types.",
            line=source.count("\n", 0, found.start()) + 1 if found else None,
        )
    return None


def _bind(function: Any, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return inspect.signature(function).bind(*args, **kwargs).arguments
    except TypeError as error:
        raise TypeError(f"{function.__name__}() {error}") from None


def _request(arguments: Mapping[str, Any]) -> BuildRequest:
    sources = [Path(redirected(source)).resolve() for source in arguments["sources"]]
    includes = [Path(redirected(path.strip())).resolve() for path in arguments["extra_include_paths"] or ()]
    # The builder has a scratch folder of its own, so headers that the submission wrote must travel with the request.
    scratch = Path(tempfile.gettempdir())
    own = [folder for folder in (*includes, *(path.parent for path in sources)) if folder.is_relative_to(scratch)]
    headers = sorted(path for folder in own for path in folder.glob("*") if path.suffix in _HEADER_SUFFIXES)
    with_cuda = arguments["with_cuda"]
    return BuildRequest(
        name=arguments["name"],
        units={path.name: path.read_text(encoding="utf-8") for path in sources},
        headers={path.name: path.read_text(encoding="utf-8") for path in headers},
        cflags=tuple(arguments["extra_cflags"] or ()),
        cuda_cflags=tuple(arguments["extra_cuda_cflags"] or ()),
        ldflags=tuple(arguments["extra_ldflags"] or ()),
        include_paths=tuple("." if folder in own else str(folder) for folder in includes),
        with_cuda=any(path.suffix in (".cu", ".cuh") for path in sources) if with_cuda is None else bool(with_cuda),
    )


def _load(library: Path, is_python_module: bool) -> Any:
    try:
        return cpp_extension._import_module_from_library(library.stem, str(library.parent), is_python_module)
    except ImportError as error:
        if symbol := re.search(r"undefined symbol: (\w+)", str(error)):
            readable = subprocess.run(["c++filt", symbol[1]], capture_output=True, text=True, check=False).stdout
            raise UndefinedSymbol(readable.strip().replace("kj::", "at::") or symbol[1]) from error
        raise
