"""Which of PyTorch's headers have stand-ins, and the files that one fast build is given."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
INCLUDE = FOLDER / "include"

STAND_INS = {
    **dict.fromkeys(("torch/extension.h", "torch/torch.h"), '#include "kj/extension.h"'),
    **dict.fromkeys(("torch/types.h", "ATen/ATen.h", "ATen/Dispatch.h"), '#include "kj/types.h"'),
}
CUDA_STAND_INS = {
    "c10/cuda/CUDAException.h": '#include "kj/exceptions.h"',
    "c10/cuda/CUDAStream.h": '#include "kj/exceptions.h"\n#include "kj/stream.h"',
    "c10/cuda/CUDAGuard.h": '#include <c10/cuda/CUDAStream.h>\n#include "kj/guard.h"',
    "ATen/cuda/Exceptions.h": '#include "kj/blas.h"',
    "ATen/cuda/CUDAContext.h": (
        '#include "kj/blas.h"\n#include "kj/context.h"\n#include "kj/stream.h"\n'
        "#ifdef KJ_CUBLAS\n#include <cublasLt.h>\n#endif"
    ),
}
# PyTorch's own headers for its narrow floats are light, so a file that may use one of these types gets the real one.
NARROW_FLOATS = {
    "c10/util/Half.h": r"\bk?Half\b|\bk(?:Float16|F16)\b|_AND_HALF|_REDUCED_",
    "c10/util/BFloat16.h": r"BFloat16|_REDUCED_",
    "c10/util/Float8_e4m3fn.h": r"Float8_e4m3fn",
    "c10/util/Float8_e5m2.h": r"Float8_e5m2",
}
# Those of Half and BFloat16 include <ostream> for one operator<<, and that is half of what they cost. Where the file
# has no use for streams, GCC's library is told that it has been read, and the operator gets a declaration to call.
_WITHOUT_STREAMS = """#if defined(__GLIBCXX__) && !defined(_GLIBCXX_OSTREAM)
#include <iosfwd>
#include "kj/unprinted.h"
#define _GLIBCXX_OSTREAM 1
#include <{0}>
#undef _GLIBCXX_OSTREAM
#else
#include <{0}>
#endif"""
_UNPRINTED = """#pragma once
#include <type_traits>
namespace c10 {  // A template, so that a real stream's own operator is preferred.
template <class T, std::enable_if_t<std::is_same_v<T, float>, int> = 0> std::ostream& operator<<(std::ostream&, T);
}"""
LIGHT_HEADERS = ("c10/macros/Macros.h", *NARROW_FLOATS)
# Files lean on the headers that PyTorch's include. Each costs a tenth of a second or more, so it is given on demand.
ON_DEMAND = {
    "algorithm": r"std::(?:min|max|minmax|clamp|copy|fill|sort|swap|reverse|find|m(?:in|ax)_element)\b",
    "array": r"std::array\b",
    "functional": r"std::(?:multiplies|plus|function)\b",
    "iostream": r"std::(?:cout|cerr|endl)\b",
    "numeric": r"std::(?:accumulate|iota|gcd)\b",
    "ostream": r"\b(?:[io]?stringstream|o?fstream|i?ostream|clog)\b",
    "stdexcept": r"std::(?:runtime_error|invalid_argument|logic_error|out_of_range)\b",
    "string": r"std::(?:string|to_string)\b",
    "tuple": r"std::(?:tuple|make_tuple|tie|get)\b",
    "vector": r"std::vector\b|\.vec\(",
}
ON_DEMAND_IN_CUDA = {"cuda_fp16.h": r"half", "cuda_bf16.h": r"bfloat16"}
CUBLAS_SWITCH = {"KJ_CUBLAS": r"(?i)cublas|cudablas|\bcu\w{0,6}complex"}


def wanted_headers(text: str, table: Mapping[str, str]) -> list[str]:
    return [header for header, pattern in table.items() if re.search(pattern, text)]


def write_headers(
    folder: Path,
    *,
    standard: Iterable[str],
    cuda: Iterable[str],
    narrow_floats: Iterable[str],
    switches: Iterable[str],
    methods: Iterable[str],
    functions: Iterable[str],
) -> None:
    """What include/ leaves to each build. The stand-ins for PyTorch's own names are written by `write_stand_ins`."""
    used = [f"#include <{header}>\n#define KJ_{header.upper()}" for header in standard]
    used += ["#ifdef __CUDACC__", *(f"#include <{header}>" for header in cuda), "#endif"]
    used += [
        f"#include <{header}>" if "Float8" in header else _WITHOUT_STREAMS.format(header) for header in narrow_floats
    ]
    used += [f"#define {switch}" for switch in switches]
    _write(
        folder,
        {
            "kj/used.h": "\n".join(used),
            "kj/unprinted.h": _UNPRINTED,
            "kj/methods.inc": "\n".join(methods),
            "kj/functions.inc": "\n".join(functions),
        },
    )


def write_stand_ins(folder: Path) -> None:
    _write(folder, {name: f"#pragma once\n{text}" for name, text in (STAND_INS | CUDA_STAND_INS).items()})


def _write(folder: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text + "\n")
