"""The JSON files of FlashInfer-Bench, and of SOL-ExecBench, which extends them. Other keys are ignored."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError

from kerneljudge.contract import ProblemError
from kerneljudge.contract.base import Matching
from kerneljudge.contract.files import faults_of

M = TypeVar("M", bound=BaseModel)

ITEM_BYTES = {
    **dict.fromkeys(("float64", "int64"), 8),
    **dict.fromkeys(("float32", "int32"), 4),
    **dict.fromkeys(("float16", "bfloat16", "int16"), 2),
    **dict.fromkeys(("float8_e4m3fn", "float8_e5m2", "float4_e2m1fn_x2", "int8", "uint8", "bool"), 1),
}
_Name = Annotated[str, Matching(r"^[^\W\d]\w*$", "a function's name")]


class Axis(BaseModel):
    type: Literal["const", "var", "expr"]
    value: int | None = None
    expression: str | None = Field(default=None, max_length=200)


class Tensor(BaseModel):
    shape: list[str | int] | None = None  # None for a Python scalar
    dtype: Annotated[str, Matching(f"^({'|'.join(ITEM_BYTES)}|float4_e2m1)$", f"one of {', '.join(ITEM_BYTES)}")]
    description: str | None = None

    @property
    def torch_dtype(self) -> str:
        return "float4_e2m1fn_x2" if self.dtype == "float4_e2m1" else self.dtype


class Definition(BaseModel):
    name: str = Field(min_length=1)
    op_type: str | None = None
    description: str | None = None
    axes: dict[str, Axis]
    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]
    reference: str
    custom_inputs_entrypoint: _Name | None = None


class Input(BaseModel):
    type: Literal["random", "scalar", "safetensors", "custom"]
    value: bool | int | float | None = None
    path: str = ""
    tensor_key: str = ""


class Workload(BaseModel):
    axes: dict[str, Annotated[int, Field(ge=0, lt=1 << 62)]]
    inputs: dict[str, Input] = {}
    tolerance: dict[str, Any] | None = None


class Source(BaseModel):
    path: str
    content: str | None = None  # SOL-ExecBench then reads the file beside the solution


class Spec(BaseModel):
    entry_point: Annotated[str, Matching(r"^.+::[^\W\d]\w*$", "like file::function")]
    destination_passing_style: bool = True
    language: str | None = None  # FlashInfer-Bench's alone
    binding: str | None = None
    compile_options: dict[str, list[str]] | None = None


class SolutionFile(BaseModel):
    name: str
    definition: str
    spec: Spec
    sources: list[Source]


def load(kind: type[M], path: Path) -> M:
    return _validated(kind, read_json(path), str(path))


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise ProblemError(f"Cannot read {path}: {error}.") from error


def workloads_in(path: Path) -> Iterator[Workload]:
    """FlashInfer-Bench wraps each in a trace."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, ValueError) as error:
        raise ProblemError(f"Cannot read {path}: {error}.") from error
    for number, line in enumerate(lines, 1):
        try:
            found = json.loads(line) if line.strip() else None
        except (ValueError, RecursionError) as error:
            raise ProblemError(f"Line {number} of {path} is not JSON: {error}.") from error
        if found is not None:
            unwrapped = found.get("workload", found) if isinstance(found, dict) else found
            yield _validated(Workload, unwrapped, f"Line {number} of {path}")


def _validated(kind: type[M], found: object, place: str) -> M:
    try:
        return kind.model_validate(found)
    except ValidationError as error:
        raise ProblemError(f"{place}: {'; '.join(faults_of(error))}.") from error
