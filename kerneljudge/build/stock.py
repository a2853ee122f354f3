"""PyTorch's own build of one extension, without loading the result."""

import re
import sysconfig
from pathlib import Path

from torch.utils import cpp_extension

from kerneljudge.build.request import BuildRequest
from kerneljudge.compat.cpp_extension import building_only, cxx_standard

# Ninja's progress lines and its echo of a failed command: pages of flags, and no help to a contestant.
_NOISE = re.compile(r"^(?:\[\d+/\d+\] .*|FAILED: .*\n.*|ninja: build stopped.*)\n?", re.MULTILINE)
_LOG_FILE = ".compilers.log"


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
                extra_ldflags=list(request.ldflags),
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
