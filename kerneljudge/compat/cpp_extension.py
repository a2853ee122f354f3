"""Splits `torch.utils.cpp_extension` into its three steps, so that a builder compiles what a player then loads."""

import inspect
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, wraps
from pathlib import Path
from typing import Any
from unittest import mock

from torch.utils import cpp_extension


def replace_compiler(compile_and_load: Callable[[Mapping[str, Any]], Any]) -> None:
    """`load` and `load_inline` still write their sources, and then call this with their arguments by name."""
    stock_load_inline: Any = cpp_extension.load_inline
    stock_compile = cpp_extension._jit_compile

    @wraps(stock_load_inline)
    def load_inline(*args: Any, **kwargs: Any) -> Any:
        arguments = _bind(stock_load_inline, args, kwargs)
        # Both options would write outside the sandbox.
        return stock_load_inline(**{**arguments, "build_directory": tempfile.mkdtemp(), "use_pch": False})

    vars(cpp_extension).update(
        load_inline=load_inline,
        _jit_compile=lambda *args, **kwargs: compile_and_load(_bind(stock_compile, args, kwargs)),
        remove_extension_h_precompiler_headers=lambda: None,
    )


def _bind(function: Any, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return inspect.signature(function).bind(*args, **kwargs).arguments
    except TypeError as error:
        raise TypeError(f"{function.__name__}() {error}") from None


@contextmanager
def building_only() -> Iterator[list[str]]:
    """Within this, `load` builds under the name that it is given, and does not load the result.

    It yields a list that gains the output of each build that succeeds, which PyTorch would throw away.
    """
    outputs: list[str] = []
    stock_run = subprocess.run

    def run(command: Any, *args: Any, **kwargs: Any) -> Any:
        done = stock_run(command, *args, **kwargs)
        if command[:2] == ["ninja", "-v"]:
            outputs.append(done.stdout.decode(errors="replace"))
        return done

    cpp_extension.JIT_EXTENSION_VERSIONER.entries.clear()  # PyTorch would rename a second build of one name
    with mock.patch.object(cpp_extension, "_import_module_from_library"), mock.patch("subprocess.run", run):
        yield outputs


def load_library(library: Path, *, is_python_module: bool) -> Any:
    return cpp_extension._import_module_from_library(library.stem, str(library.parent), is_python_module)


@cache
def cxx_standard() -> int:
    """The C++ standard that PyTorch asks for, which it keeps in no variable."""
    source = inspect.getsource(cpp_extension._write_ninja_file_to_build_library)
    return max(map(int, re.findall(r"-std=c\+\+(\d+)", source)))
