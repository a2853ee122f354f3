"""Finds the compilers on this host, and says what a sandbox needs in order to run them."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from kerneljudge import quotas
from kerneljudge.languages import LANGUAGES

_NVCC_FLAGS = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS")
_PASSED_ON = (
    *("CUDA_DEVICE_ORDER", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "NVCC_CCBIN", *_NVCC_FLAGS),
    *("CC", "CXX", "CPATH", "LIBRARY_PATH", "LD_LIBRARY_PATH"),
    *(name for row in LANGUAGES for name in row.operator_variables),
)
_USUAL_CUDA_HOME = "/usr/local/cuda"
_CUTLASS_VERSION = "include/cutlass/version.h"
_CUTLASS_IN_WHEELS = ("cutlass_library/source", "tilelang/3rdparty/cutlass")


@dataclass(frozen=True)
class Toolchain:
    environment: dict[str, str]
    readable: tuple[str, ...]
    cutlass_version: str = ""  # a digest, since a build is cached only for the headers that it was made with

    @property
    def identity(self) -> str:
        """Of the settings that can change what a build gives."""
        unrelated = ("PATH", "CUDA_DEVICE_ORDER", "OMP_NUM_THREADS", "MKL_NUM_THREADS")
        settings = sorted(pair for pair in self.environment.items() if pair[0] not in unrelated)
        return f"{self.cutlass_version} {settings}"


def find_toolchain() -> Toolchain:
    environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    readable = [path for value in environment.values() for path in value.split(os.pathsep) if os.path.isabs(path)]
    readable += [path for name in _NVCC_FLAGS for path in re.findall(r"/[^\s,]+", environment.get(name, ""))]
    if threads := quotas.threads_each():
        environment.setdefault("OMP_NUM_THREADS", str(threads))
    programs = [str(Path(sys.executable).parent)]
    cutlass_version = ""
    if cuda_home := _find_cuda_home():
        environment["CUDA_HOME"] = str(cuda_home)
        programs.append(str(cuda_home / "bin"))
        readable.append(str(cuda_home))
        # PyTorch's headers include those of cuBLAS and its kin, which a small toolkit lacks and PyTorch's wheels bring.
        wheels = sorted(Path(sysconfig.get_path("purelib")).glob("nvidia/*/include"))
        if (headers := _cuda_headers(cuda_home)) and headers != cuda_home / "include":
            wheels.insert(0, headers)
        if cutlass := _find_cutlass():
            wheels += (included := [cutlass / "include", *cutlass.glob("tools/util/include")])
            readable += map(str, included)
            cutlass_version = hashlib.sha256((cutlass / _CUTLASS_VERSION).read_bytes()).hexdigest()
        environment["CPLUS_INCLUDE_PATH"] = os.pathsep.join(map(str, wheels))
    if compiler := shutil.which(environment.get("CXX", "c++")):
        programs.append(os.path.dirname(compiler))
        readable.append(str(Path(compiler).resolve().parents[1]))
    for named in _host_compilers(environment):
        if compiler := (f"{named}/g++" if os.path.isdir(named) else shutil.which(named)):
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
    """For this GPU alone: the operator's entry for it in TORCH_CUDA_ARCH_LIST, such as 9.0a, or PyTorch's default.

    The PTX is always kept, since the mode `profile` shows it.
    """
    own = "{}.{}".format(*capability)
    listed = os.environ.get("TORCH_CUDA_ARCH_LIST", "").replace(";", " ").split()
    return f"{own}a+PTX" if f"{own}a" in (entry.removesuffix("+PTX") for entry in listed) else f"{own}+PTX"


def _find_cutlass() -> Path | None:
    """The operator's checkout, or else the copy in a wheel."""
    named = [Path(path).resolve()] if (path := os.environ.get("CUTLASS_PATH")) else []
    in_wheels = [Path(sysconfig.get_path("purelib"), folder) for folder in _CUTLASS_IN_WHEELS]
    return next((folder for folder in (*named, *in_wheels) if (folder / _CUTLASS_VERSION).is_file()), None)


def nvcc_knows(environment: dict[str, str], capability: tuple[int, int]) -> bool:
    """Whether the toolchain's nvcc can compile for such a GPU. One that does not say is taken to."""
    command = [f"{environment['CUDA_HOME']}/bin/nvcc", "--list-gpu-arch"]
    listed = subprocess.run(command, env=environment, capture_output=True, text=True, check=False).stdout.split()
    return not listed or "compute_{}{}".format(*capability) in listed


def _host_compilers(environment: dict[str, str]) -> list[str]:
    """nvcc's, where the operator names one: as a program, or as the folder that holds it."""
    flags = " ".join(environment.get(name, "") for name in _NVCC_FLAGS)
    named = re.findall(r"(?:-ccbin|--compiler-bindir)[= ]+(\S+)", flags)
    return [*filter(None, [environment.get("NVCC_CCBIN")]), *named]


def _find_cuda_home() -> Path | None:
    """The operator's choice. Else the host's toolkit, or NVIDIA's wheels if only they are of PyTorch's release.

    PyTorch takes the folder above the first `nvcc` on the path, which is wrong where that is a wrapper script.
    """
    if named := _toolkits(os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH")):
        return named[0]
    nvcc = shutil.which("nvcc")
    installed = _toolkits(Path(nvcc).resolve().parents[1] if nvcc else None, _USUAL_CUDA_HOME)
    wheels = _toolkits(*(home for entry in sys.path for home in Path(entry).resolve().glob("nvidia/cu[0-9]*")))
    fitting = [home for home in (*installed, *wheels) if _major_release(home) == _pytorchs_major_release()]
    return next(iter([*fitting, *installed]), None)


def _pytorchs_major_release() -> int | None:
    """Of CUDA. It is read as text, since only sandboxes import PyTorch."""
    package = find_spec("torch")
    text = Path(package.origin).with_name("version.py").read_text() if package and package.origin else ""
    return int(found[1]) if (found := re.search(r"^cuda\b.*= '(\d+)", text, re.MULTILINE)) else None


def _toolkits(*candidates: str | Path | None) -> list[Path]:
    homes = (Path(each) for each in candidates if each)
    return [home for home in homes if (home / "bin/nvcc").exists() and _cuda_headers(home)]


def _cuda_headers(home: Path) -> Path | None:
    """Conda keeps them under `targets` alone."""
    folders = (home / "include", *home.glob("targets/*/include"))
    return next((folder for folder in folders if (folder / "cuda_runtime.h").exists()), None)


def _major_release(home: Path) -> int | None:
    header = (_cuda_headers(home) or home) / "cuda_runtime_api.h"
    found = re.search(rb"#define CUDART_VERSION\s+(\d+)", header.read_bytes()) if header.exists() else None
    return int(found[1]) // 1000 if found else None
