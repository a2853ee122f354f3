"""Finds the compilers on this host, and says what a sandbox needs in order to run them."""

import hashlib
import os
import shutil
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from kerneljudge.languages import LANGUAGES

_PASSED_ON = (
    *("CC", "CXX", "CPATH", "LIBRARY_PATH", "LD_LIBRARY_PATH"),
    *(name for row in LANGUAGES for name in row.operator_variables),
)
_CUTLASS_VERSION = "include/cutlass/version.h"
_CUTLASS_IN_WHEELS = ("cutlass_library/source", "tilelang/3rdparty/cutlass")


@dataclass(frozen=True)
class Toolchain:
    environment: dict[str, str]
    readable: tuple[str, ...]
    cutlass_version: str = ""  # a digest, since a build is cached only for the headers that it was made with


def find_toolchain() -> Toolchain:
    environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    readable = [path for value in environment.values() for path in value.split(os.pathsep) if os.path.isabs(path)]
    programs = [str(Path(sys.executable).parent)]
    cutlass_version = ""
    if cuda_home := _find_cuda_home():
        environment["CUDA_HOME"] = str(cuda_home)
        programs.append(str(cuda_home / "bin"))
        readable.append(str(cuda_home))
        # PyTorch's headers include those of cuBLAS and its kin, which a small toolkit lacks and PyTorch's wheels bring.
        wheels = sorted(Path(sysconfig.get_path("purelib")).glob("nvidia/*/include"))
        if cutlass := _find_cutlass():
            wheels += (included := [cutlass / "include", *cutlass.glob("tools/util/include")])
            readable += map(str, included)
            cutlass_version = hashlib.sha256((cutlass / _CUTLASS_VERSION).read_bytes()).hexdigest()
        environment["CPLUS_INCLUDE_PATH"] = os.pathsep.join(map(str, wheels))
    if compiler := shutil.which(environment.get("CXX", "c++")):
        programs.append(os.path.dirname(compiler))
        readable.append(str(Path(compiler).resolve().parents[1]))
    if ninja := shutil.which("ninja"):
        programs.append(os.path.dirname(ninja))
    environment["PATH"] = os.pathsep.join(dict.fromkeys([*programs, "/usr/local/bin", "/usr/bin", "/bin"]))
    too_wide = ("/", os.path.expanduser("~"))  # what a compiler in /bin or ~/bin would ask for
    return Toolchain(
        environment, tuple(path for path in (*readable, *programs) if path not in too_wide), cutlass_version
    )


def cuda_architecture(capability: tuple[int, int]) -> str:
    """For this GPU alone: the operator's entry for it in TORCH_CUDA_ARCH_LIST, such as 9.0a, or PyTorch's default."""
    own = "{}.{}".format(*capability)
    listed = os.environ.get("TORCH_CUDA_ARCH_LIST", "").replace(";", " ").split()
    return max((entry for entry in listed if entry.removesuffix("+PTX").rstrip("a") == own), default=f"{own}+PTX")


def _find_cutlass() -> Path | None:
    """The operator's checkout, or else the copy in a wheel."""
    named = [Path(path).resolve()] if (path := os.environ.get("CUTLASS_PATH")) else []
    in_wheels = [Path(sysconfig.get_path("purelib"), folder) for folder in _CUTLASS_IN_WHEELS]
    return next((folder for folder in (*named, *in_wheels) if (folder / _CUTLASS_VERSION).is_file()), None)


def _find_cuda_home() -> Path | None:
    """PyTorch takes the folder above the first `nvcc` on the path, which is wrong where that is a wrapper script."""
    nvcc = shutil.which("nvcc")
    beside_nvcc = Path(nvcc).resolve().parents[1] if nvcc else None
    for candidate in (os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), beside_nvcc, "/usr/local/cuda"):
        if candidate and all(Path(candidate, part).exists() for part in ("bin/nvcc", "include/cuda_runtime.h")):
            return Path(candidate)
    return None
