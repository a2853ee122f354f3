"""Builds the fast build's library, and finds out what it covers. Done once for each toolchain."""

import re
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from torch.utils import cpp_extension

from kerneljudge.build import stock
from kerneljudge.build.fast import headers, tokens
from kerneljudge.build.fast.coverage import Coverage
from kerneljudge.build.fast.operators import Overload, read_overloads
from kerneljudge.build.request import BuildRequest
from kerneljudge.compat.cpp_extension import cxx_standard

LIBRARY, COVERAGE_FILE = "kerneljudge_fast", "coverage.json"

_CUDA_NAMES = """
    CUDAStream getCurrentCUDAStream getDefaultCUDAStream current_device CUDAGuard OptionalCUDAGuard
    getCurrentCUDABlasHandle getCurrentCUDABlasLtHandle getCurrentDeviceProperties getDeviceProperties
"""
# Each of PyTorch's namespaces also shows the members of those after it.
_SPACES = ("torch", "at", "c10")
# What PyTorch has deprecated, and some version will lack.
_SWITCHES = {
    "KJ_TYPED_DATA": "x.data<float>();",
    "KJ_PACKED_ACCESSOR": "x.packed_accessor<float, 1>();",
    "KJ_DISPATCH_ON_TYPE": 'AT_DISPATCH_FLOATING_TYPES(x.type(), "", [] {});',
}
# The probe sees neither torch/extension.h nor what is declared only for nvcc.
_UNPROBED = {
    *("torch::wrap_pybind_function", "torch::tensor", "torch::RestrictPtrTraits", "at::RestrictPtrTraits"),
    *(f"{space}::{name}" for space in ("py", "pybind11") for name in ("arg", "none", "module", "module_")),
}
# Ours alone, though PyTorch may have the word.
_NOT_NAMES = {"Text", "TypeProperties", "Subscript", "Message", "Module", "Function", "Literal"}


def make_library(target: Path) -> None:
    overloads = list(read_overloads(Path(cpp_extension.include_paths()[0])))
    stand_ins = list(headers.STAND_INS)
    if cpp_extension.CUDA_HOME and _preprocess(headers.CUDA_STAND_INS, check=False):
        stand_ins += headers.CUDA_STAND_INS
    has_cuda = len(stand_ins) > len(headers.STAND_INS)
    everything = Path("everything").resolve()
    headers.write_headers(
        everything,
        standard=headers.ON_DEMAND,
        cuda=headers.ON_DEMAND_IN_CUDA,
        narrow_floats=headers.NARROW_FLOATS,
        switches=[*_SWITCHES, *headers.CUBLAS_SWITCH],
        methods=[overload.declaration for overload in overloads if overload.is_method],
        functions=[overload.declaration for overload in overloads if not overload.is_method],
    )
    with ThreadPoolExecutor() as pool:
        coverage = pool.submit(_find_coverage, overloads, stand_ins, everything)
        shutil.copy(_build(overloads, everything, has_cuda), target / f"lib{LIBRARY}.so")
        (target / COVERAGE_FILE).write_text(coverage.result().model_dump_json())


def _build(overloads: Sequence[Overload], everything: Path, has_cuda: bool) -> Path:
    runtime = headers.FOLDER / "runtime"
    units = {name: (runtime / name).read_text() for name in ("binding.cpp", "tensor.cpp")}
    # The rest goes in one unit with the tensor's methods, since parsing PyTorch's headers is most of the time.
    if has_cuda:
        units["tensor.cpp"] += (runtime / "cuda.cpp").read_text()
    units["tensor.cpp"] += "\n".join(["namespace kj {", *(overload.definition for overload in overloads), "}"])
    request = BuildRequest(
        name=LIBRARY,
        units=units,
        cflags=("-O1", "-fno-strict-aliasing", "-w"),
        ldflags=("-s", f"-Wl,-soname,lib{LIBRARY}.so"),
        include_paths=(str(runtime), str(headers.INCLUDE), str(everything)),
        with_cuda=has_cuda,
    )
    return stock.build(request, Path("library"))


def _find_coverage(overloads: Sequence[Overload], stand_ins: Sequence[str], everything: Path) -> Coverage:
    theirs = _preprocess(stand_ins)
    headers.write_stand_ins(ahead := Path("stand-ins").resolve())
    ours = _preprocess(stand_ins, f"-I{ahead}", f"-I{everything}", f"-I{headers.INCLUDE}")
    declarations: dict[bool, defaultdict[str, str]] = {True: defaultdict(str), False: defaultdict(str)}
    for overload in overloads:
        declarations[overload.is_method][overload.name] += overload.declaration + "\n"
    names = _own_names() | declarations[False].keys()
    qualified, switches = _probe(sorted(names), has_cuda="c10/cuda/CUDAGuard.h" in stand_ins)
    qualified |= _UNPROBED
    their_names = tokens.declared_names(theirs)
    our_names = tokens.declared_names(ours)
    stock_only_members, fast_only_members = {}, {}
    for at, space in enumerate(_SPACES):
        shared = {name.removeprefix(f"{space}::") for name in qualified}
        members = {name for shown in _SPACES[at:] for name in their_names[shown]}
        # PyTorch's overloads of C's functions, such as `floor`, take tensors, and such a call fails in the fast build.
        stock_only_members[space] = frozenset(members - shared - our_names[""])
        fast_only_members[space] = frozenset(our_names["kj"] - shared - our_names[""])
    # The stand-ins include a part of the standard library, which depends on the file.
    stock_only_members["std"] = frozenset(their_names["std"] - our_names[""])
    fast_only_members["std"] = frozenset()
    return Coverage(
        standard=cxx_standard(),
        stand_ins=frozenset(stand_ins),
        switches=switches,
        qualified=qualified,
        methods=declarations[True],
        functions=declarations[False],
        vocabulary=frozenset(tokens.identifiers(theirs)),
        stock_globals=frozenset(their_names[""] | tokens.macros(theirs)),
        stock_only_globals=frozenset(their_names[""] - tokens.identifiers(ours)),
        stock_only_macros=frozenset(tokens.macros(theirs) - tokens.macros(ours) - our_names[""]),
        stock_only_members=stock_only_members,
        fast_only_members=fast_only_members,
    )


def _own_names() -> set[str]:
    """The types, constants and functions that the hand-written headers put in the namespace."""
    text = "".join((headers.INCLUDE / f"kj/{name}.h").read_text() for name in ("values", "accessor", "tensor"))
    types = re.findall(r"^(?:enum class|class|struct|using) (\w+)\b(?!:)", text, re.MULTILINE)
    return {
        *types,
        *re.findall(r"\bk[A-Z]\w+", text),
        "optional",
        "nullopt",
        "dtype",
        "device",
        "device_of",
    } - _NOT_NAMES


def _probe(names: Sequence[str], *, has_cuda: bool) -> tuple[frozenset[str], tuple[str, ...]]:
    """Asks the compiler, one question a line, which names and switches the installed PyTorch has."""
    using = [f"{space}::{name}" for space in _SPACES for name in names]
    cuda = [f"{space}::cuda::{name}" for space in _SPACES[1:] for name in _CUDA_NAMES.split()] if has_cuda else []
    lines = {"first": "#include <torch/types.h>"}
    lines |= {switch: f"void {switch}(at::Tensor x) {{ {code} }}" for switch, code in _SWITCHES.items()}
    lines |= {name: f"namespace n{number} {{ using {name}; }}" for number, name in enumerate(using)}
    lines |= {header: f"#include <{header}>" for header in headers.CUDA_STAND_INS if has_cuda}
    lines |= {name: f"namespace c{number} {{ using {name}; }}" for number, name in enumerate(cuda)}
    Path("probe.cpp").write_text("\n".join(lines.values()))
    command = [cpp_extension.get_cxx_compiler(), *stock.flags(), "-fsyntax-only", "-w", "probe.cpp"]
    log = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    # An error inside a macro is reported in PyTorch's header, and traced to our line in a note.
    blamed = {int(number) for number in re.findall(r"^probe\.cpp:(\d+):\d+: (?:error|note: in expansion)", log, re.M)}
    answered = {key for number, key in enumerate(lines, 1) if number not in blamed}
    if "c10::Tensor" in answered or "at::Tensor" not in answered:
        raise RuntimeError(f"the probe of PyTorch's headers made no sense: {log[:1000]}")
    return frozenset(answered & {*using, *cuda}), tuple(sorted(answered & _SWITCHES.keys()))


def _preprocess(included: Iterable[str], *ahead: str, check: bool = True) -> str:
    """As CUDA where there is an nvcc, since PyTorch's headers then declare more."""
    Path("included.cpp").write_text("".join(f"#include <{header}>\n" for header in included))
    if home := cpp_extension.CUDA_HOME:
        command = [f"{home}/bin/nvcc", "-x", "cu", "-include", "cuda.h", "-E", "-Xcompiler", "-dD,-P"]
    else:
        command = [cpp_extension.get_cxx_compiler(), "-E", "-dD", "-P"]
    done = subprocess.run(
        [*command, *ahead, *stock.flags(), "included.cpp"], capture_output=True, text=True, check=False
    )
    if done.returncode and check:
        raise RuntimeError(done.stderr[:1000])
    return "" if done.returncode else tokens.code_only(done.stdout)
