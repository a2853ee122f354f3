"""Which of PyTorch's headers have stand-ins, and the files that one fast build is given."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
INCLUDE = FOLDER / "include"

STAND_INS = {
    "torch/extension.h": '#include "kj/extension.h"',
    **dict.fromkeys(("torch/types.h", "ATen/ATen.h", "ATen/Dispatch.h"), '#include "kj/types.h"'),
}
CUDA_STAND_INS = {
    "c10/cuda/CUDAException.h": '#include "kj/exceptions.h"',
    "c10/cuda/CUDAStream.h": '#include "kj/exceptions.h"\n#include "kj/stream.h"',
    "c10/cuda/CUDAGuard.h": '#include <c10/cuda/CUDAStream.h>\n#include "kj/guard.h"',
    "ATen/cuda/Exceptions.h": '#include "kj/exceptions.h"\n#define AT_CUDA_CHECK(call) C10_CUDA_CHECK(call)',
    "ATen/cuda/CUDAContext.h": "#include <ATen/cuda/Exceptions.h>\n#include <c10/cuda/CUDAStream.h>",
}
# Files lean on the headers that PyTorch's include. Each costs a tenth of a second or more, so it is given on demand.
ON_DEMAND = {
    "algorithm": r"std::(?:min|max|minmax|clamp|copy|fill|sort|swap|reverse|find|m(?:in|ax)_element)\b",
    "array": r"std::array\b",
    "functional": r"std::(?:multiplies|plus|function)\b",
    "iostream": r"std::(?:cout|cerr|endl)\b",
    "numeric": r"std::(?:accumulate|iota|gcd)\b",
    "stdexcept": r"std::(?:runtime_error|invalid_argument|logic_error|out_of_range)\b",
    "string": r"std::(?:string|to_string)\b",
    "tuple": r"std::(?:tuple|make_tuple|tie|get)\b",
    "vector": r"std::vector\b|\.vec\(",
}
ON_DEMAND_IN_CUDA = {"cuda_fp16.h": r"half", "cuda_bf16.h": r"bfloat16"}


def wanted_headers(text: str, table: Mapping[str, str]) -> list[str]:
    return [header for header, pattern in table.items() if re.search(pattern, text)]


def write_headers(
    folder: Path,
    *,
    standard: Iterable[str],
    cuda: Iterable[str],
    switches: Iterable[str],
    methods: Iterable[str],
    functions: Iterable[str],
) -> None:
    """What include/ leaves to each build. The stand-ins for PyTorch's own names are written by `write_stand_ins`."""
    used = [f"#include <{header}>\n#define KJ_{header.upper()}" for header in standard]
    used += ["#ifdef __CUDACC__", *(f"#include <{header}>" for header in cuda), "#endif"]
    used += [f"#define {switch}" for switch in switches]
    _write(
        folder,
        {"kj/used.h": "\n".join(used), "kj/methods.inc": "\n".join(methods), "kj/functions.inc": "\n".join(functions)},
    )


def write_stand_ins(folder: Path) -> None:
    _write(folder, {name: f"#pragma once\n{text}" for name, text in (STAND_INS | CUDA_STAND_INS).items()})


def _write(folder: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text + "\n")
