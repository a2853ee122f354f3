"""The C function that a bare CUDA or C++ file defines for a problem, and the starters that are made from it."""

from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, Field, computed_field

from kerneljudge.contract.base import Frozen, Matching, Text
from kerneljudge.contract.submission import SubmissionFormat

FUNCTION = "solution"
MAX_PARAMETERS = 200


class CType(NamedTuple):
    cuda: str
    cpp: str  # C++ has no small floating-point types, so it gets their bits
    nbytes: int
    header: str = ""  # that CUDA needs


# By PyTorch's names, and `size` for a count.
C_TYPES = {
    "size": CType("size_t", "size_t", 8),
    "bool": CType("bool", "bool", 1),
    "float64": CType("double", "double", 8),
    "float32": CType("float", "float", 4),
    "float16": CType("__half", "uint16_t", 2, "cuda_fp16.h"),
    "bfloat16": CType("__nv_bfloat16", "uint16_t", 2, "cuda_bf16.h"),
    "float8_e4m3fn": CType("__nv_fp8_e4m3", "uint8_t", 1, "cuda_fp8.h"),
    "float8_e5m2": CType("__nv_fp8_e5m2", "uint8_t", 1, "cuda_fp8.h"),
    **{
        f"{kind}{bits}": CType(f"{kind}{bits}_t", f"{kind}{bits}_t", bits // 8)
        for kind in ("int", "uint")
        for bits in (8, 16, 32, 64)
    },
}


def _has_c_type(dtype: str) -> str:
    if dtype not in C_TYPES:
        raise ValueError(f"must be one of {', '.join(C_TYPES)}")
    return dtype


class Parameter(Frozen):
    name: Annotated[str, Field(max_length=100), Matching(r"^[A-Za-z_][A-Za-z0-9_]*$", "a C identifier")]
    role: Literal["input", "weight", "output", "size"]
    dtype: Annotated[str, AfterValidator(_has_c_type)] = Field(description="As PyTorch names it, or `size`")
    is_pointer: bool = True
    is_written: bool = Field(default=False, description="An output, or an input that the reference changes")

    def declaration(self, format: SubmissionFormat) -> str:
        known = C_TYPES[self.dtype]
        kind = known.cuda if format is SubmissionFormat.CUDA else known.cpp
        if not self.is_pointer:
            return f"{kind} {self.name}"
        return f"{kind}* {self.name}" if self.is_written else f"const {kind}* {self.name}"


class Signature(Frozen):
    parameters: tuple[Parameter, ...] = Field(default=(), max_length=MAX_PARAMETERS)
    why_none: Text | None = Field(default=None, max_length=1000, description="Why there is no signature to show")

    @computed_field(description="In CUDA. Null if there is none")  # type: ignore[prop-decorator]
    @property
    def declaration(self) -> str | None:
        return None if self.why_none else self.declared_in(SubmissionFormat.CUDA)

    @computed_field(description="By file name. Each compiles, and computes nothing yet")  # type: ignore[prop-decorator]
    @property
    def starters(self) -> dict[str, str]:
        formats = {"bare_cuda.cu": SubmissionFormat.CUDA, "bare_cpp.cpp": SubmissionFormat.CPP}
        return {} if self.why_none else {name: self._starter(format) for name, format in formats.items()}

    def declared_in(self, format: SubmissionFormat) -> str:
        return f'extern "C" void {FUNCTION}({", ".join(each.declaration(format) for each in self.parameters)})'

    def _starter(self, format: SubmissionFormat) -> str:
        is_cuda = format is SubmissionFormat.CUDA
        headers = {"cstddef", "cstdint"}
        if is_cuda:
            headers |= {"cuda_runtime.h", *filter(None, (C_TYPES[each.dtype].header for each in self.parameters))}
        notes = [f"Each pointer is to a contiguous array in {'device' if is_cuda else 'host'} memory."]
        for each in self.parameters:
            if not is_cuda and C_TYPES[each.dtype].header:
                notes.append(f"{each.name} holds the bits of {each.dtype} values.")
            if each.is_written:
                notes.append(
                    f"Write all of {each.name}, which is not zeroed."
                    if each.role == "output"
                    else f"Change {each.name} as the reference does."
                )
        body = "Launch your kernels here, and return without synchronising." if is_cuda else "Compute here."
        lines = [
            *(f"#include <{header}>" for header in sorted(headers)),
            "",
            *(f"// {note}" for note in notes),
            f"{self.declared_in(format)} {{",
            f"  // {body}",
            "}",
        ]
        return "\n".join(lines) + "\n"
