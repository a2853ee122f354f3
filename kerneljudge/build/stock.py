"""PyTorch's own build of one extension, without loading the result."""

import re
import shlex
import sysconfig
from pathlib import Path

from torch.utils import cpp_extension

from kerneljudge.build.request import BuildRequest
from kerneljudge.compat.cpp_extension import building_only, cxx_standard

# Ninja's progress lines and its echo of a failed command: pages of flags, and no help to a contestant.
_NOISE = re.compile(r"^(?:\[\d+/\d+\] .*|FAILED: .*\n.*|ninja: build stopped.*)\n?", re.MULTILINE)
_LOG_FILE = ".compilers.log"
_MISSING_HEADER = re.compile(r"^.*fatal error: (.*): No such file or directory$", re.MULTILINE)
_ABSENT_HEADER = "kerneljudge_end_of_unit.h"


class CompileFailed(Exception):
    """The message is the compilers' output."""


def build(request: BuildRequest, folder: Path) -> Path:
    """Builds in `folder`, which must be new, and returns the library. `log_of` has what the compilers said."""
    folder = folder.resolve()
    folder.mkdir()
    for name, text in (request.headers | request.units).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    try:
        with building_only() as outputs:
            cpp_extension.load(
                request.name,
                [str(folder / name) for name in request.units],
                extra_cflags=list(request.cflags),
                extra_cuda_cflags=list(request.cuda_cflags),
                extra_ldflags=[
                    *map(_linkable, request.ldflags),
                    *(_finding_runtime(folder) if request.with_cuda else ()),
                ],
                extra_include_paths=[str(folder / path) for path in request.include_paths],
                build_directory=str(folder),
                with_cuda=request.with_cuda,
            )
    except (RuntimeError, ValueError) as error:
        log = str(error).removeprefix(f"Error building extension '{request.name}': ")
        raise CompileFailed(_NOISE.sub("", log).replace(f"{folder}/", "")) from None
    (folder / _LOG_FILE).write_text(_NOISE.sub("", "".join(outputs)).replace(f"{folder}/", ""), encoding="utf-8")
    return folder / f"{request.name}.so"


def log_of(library: Path) -> str:
    return library.with_name(_LOG_FILE).read_text(encoding="utf-8")


def check_includes(request: BuildRequest, folder: Path) -> None:
    """Raises `CompileFailed` for a header that does not exist, without waiting for any unit to be compiled.

    Each unit is made to end with a header that is absent. The compilers preprocess a unit whole before they parse it,
    so they stop there, or at an earlier one.
    """
    units = {name: f"{text}\n\n#include <{_ABSENT_HEADER}>\n" for name, text in request.units.items()}
    try:
        build(request.model_copy(update={"units": units}), folder)
    except CompileFailed as error:
        if missing := [found[0] for found in _MISSING_HEADER.finditer(str(error)) if found[1] != _ABSENT_HEADER]:
            raise CompileFailed("\n".join(missing)) from None


def _linkable(flag: str) -> str:
    """PyTorch's wheels bring cuBLAS and its kin under versioned names, which `-lcublas` does not find."""
    name = re.fullmatch(r"-l(cu\w+)", flag)
    if not name or any(Path(cpp_extension.CUDA_HOME or "/usr/local/cuda").glob(f"lib*/lib{name[1]}.so")):
        return flag
    found = sorted(Path(sysconfig.get_path("purelib")).glob(f"nvidia/*/lib/lib{name[1]}.so.*"))
    return shlex.join([str(found[0]), f"-Wl,-rpath,{found[0].parent}"]) if found else flag


def _finding_runtime(folder: Path) -> list[str]:
    """PyTorch links with `-lcudart`. NVIDIA's wheels have it only under a versioned name, and conda under `targets`."""
    home = Path(cpp_extension.CUDA_HOME or "/usr/local/cuda")
    found = sorted([*home.glob("lib*/libcudart.so.*"), *home.glob("targets/*/lib/libcudart.so.*")])
    if not found or any(home.glob("lib*/libcudart.so")):
        return []
    (links := folder / ".libraries").mkdir()
    (links / "libcudart.so").symlink_to(found[0])
    return [shlex.quote(f"-L{links}")]


def flags() -> list[str]:
    """What the stock build compiles C++ with, less the extension's name."""
    includes = [
        *cpp_extension.include_paths("cuda" if cpp_extension.CUDA_HOME else "cpu"),
        sysconfig.get_path("include"),
    ]
    return [
        f"-std=c++{cxx_standard()}",
        "-DTORCH_API_INCLUDE_EXTENSION_H",
        *(part for path in includes for part in ("-isystem", path)),
    ]
