"""mlu-ops: a JSON file of cases and criteria. The reference comes apart, and code that draws the inputs is added."""

import json
from importlib import resources
from itertools import chain, repeat
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, NonNegativeFloat, NonNegativeInt, ValidationError, model_validator

from kerneljudge.authoring.importers.imported import Imported, read_reference, statement
from kerneljudge.contract import Case, Frozen, Manifest, Measure, Package, Precision, Problem, ProblemError, read_text
from kerneljudge.contract.files import faults_of, to_slug
from kerneljudge.contract.parsing import TooComplex, load_json

_OWN_NAMES = ("float16", "bfloat16", "float32", "float64", "bool", "uint8", "int8", "int16", "int32", "int64")
_TYPES = {name: name for name in _OWN_NAMES} | {
    "half": "float16",
    "float": "float32",
    "double": "float64",
    "complex_half": "complex32",
    "complex_float": "complex64",
    "complex_double": "complex128",
}
_HALVES = ("float16", "bfloat16", "complex32")
_CRITERIA = ("diff1", "diff2", "diff3", "diff3_2")
_FLOOR, _HALF_FLOOR, _USUAL_RATE = 1e-5, 1e-3, 10
_SHARED = ("random_distribution", "contain_nan", "contain_inf")


class _Tensor(Frozen):
    shape: list[NonNegativeInt]
    dtype: str
    layout: str = "ARRAY"  # names the dimensions of `shape`, which are in that order already

    @model_validator(mode="after")
    def _has_known_type(self) -> Self:
        if self.dtype not in _TYPES:
            raise ValueError(f"the dtype {self.dtype[:50]!r} is not one of {', '.join(_TYPES)}")
        return self

    def __str__(self) -> str:
        return f"{self.dtype} {self.shape}" + ("" if self.layout == "ARRAY" else f" {self.layout}")


class _Input(_Tensor):
    random_distribution: dict[Literal["uniform", "gaussian"], tuple[float, float]] = Field(min_length=1, max_length=1)
    contain_nan: bool = False
    contain_inf: bool = False


class _Case(Frozen):
    inputs: list[_Input] = Field(min_length=1)
    outputs: list[_Tensor] = Field(min_length=1)
    op_params: dict[str, JsonValue] = {}

    @property
    def is_half(self) -> bool:
        return any(_TYPES[each.dtype] in _HALVES for each in self.outputs)

    @property
    def is_exact(self) -> bool:
        return not any("float" in _TYPES[each.dtype] or "complex" in each.dtype for each in self.outputs)

    @property
    def is_finite(self) -> bool:
        return not any(each.contain_nan or each.contain_inf for each in self.inputs)


class _File(Frozen):
    op_name: str = Field(min_length=1, max_length=200)
    evaluation_criterion: list[str] = ["diff1", "diff2"]
    if_dynamic_threshold: bool = False
    threshold_rate: list[Annotated[float, Field(ge=1)]] = []
    evaluation_threshold: list[NonNegativeFloat] = []
    manual_data: list[_Case] = Field(min_length=1)


def read(path: Path, reference_path: Path) -> Imported:
    reference = read_reference(reference_path, "Model")
    try:
        file = _File.model_validate(_with_defaults(load_json(read_text(path))))
        is_half = all(case.is_half for case in file.manual_data)
        manifest = Manifest(
            title=file.op_name,
            tags=("mlu-ops",),
            precision=Precision.FP16 if is_half else Precision.PYTORCH,
            own_check="check" in reference.names,
            cases=tuple(_case(file, number) for number in range(len(file.manual_data))),
        )
    except TooComplex as error:
        raise ProblemError(f"{path} {error}.") from error
    except json.JSONDecodeError as error:
        raise ProblemError(f"{path} is not valid JSON: {error}.") from error
    except ValidationError as error:
        raise ProblemError("\n  ".join([f"{path} is not a usable mlu-ops case file:", *faults_of(error)])) from error
    drawing = resources.files("kerneljudge.authoring").joinpath("importers/mlu_ops_inputs.py.txt").read_text()
    rows = [
        f"| {case.name} | {', '.join(map(str, given.inputs))} | {', '.join(map(str, given.outputs))} |"
        for case, given in zip(manifest.cases, file.manual_data, strict=True)
    ]
    problem = Problem(
        slug=to_slug(file.op_name),
        manifest=manifest,
        reference=f"{reference.source.rstrip()}\n\n\n{drawing}",
        statement=statement(reference.description, "\n".join(["| Case | Inputs | Outputs |\n|---|---|---|", *rows])),
    )
    unknown = [name for name in file.evaluation_criterion if name not in _CRITERIA]
    return Imported(Package(problem=problem), [f"The criterion {name!r} was left out." for name in unknown])


def _with_defaults(file: Any) -> Any:
    """What is said at the top of the file holds for each case and tensor that does not say otherwise."""
    try:
        shared = {**file.get("tensor_params", {}), **{key: file[key] for key in _SHARED if key in file}}
        cases = []
        for case in file["manual_data"]:
            tensors = {}
            for side in ("input", "output"):
                types = chain(
                    ({"dtype": name} for name in file.get("data_type", {}).get(f"{side}_dtype", [])), repeat({})
                )
                tensors[f"{side}s"] = [
                    shared | kind | each for each, kind in zip(case[f"{side}s"], types, strict=False)
                ]
            given = file.get("op_params", {}) | case.get("op_params", {})
            cases.append({**tensors, "op_params": {name: value for name, value in given.items() if value is not None}})
        return {**file, "manual_data": cases}
    except (AttributeError, KeyError, TypeError):
        return file  # validation words what is wrong with it


def _case(file: _File, number: int) -> Case:
    given, measures = file.manual_data[number], []
    floor = _HALF_FLOOR if given.is_half else _FLOOR
    rates, limits = chain(file.threshold_rate, repeat(_USUAL_RATE)), chain(file.evaluation_threshold, repeat(floor))
    for name, rate, limit in zip(file.evaluation_criterion, rates, limits, strict=False):
        settings = {"rate": rate, "floor": floor} if file.if_dynamic_threshold else {"limit": limit}
        measures += (
            [Measure.model_validate({"name": name, **settings})] if name in _CRITERIA and not given.is_exact else []
        )
    inputs: list[JsonValue] = [
        {**each.model_dump(mode="json", exclude={"layout"}, exclude_defaults=True), "dtype": _TYPES[each.dtype]}
        for each in given.inputs
    ]
    sizes: dict[str, JsonValue] = {"INPUTS": inputs, "OP_PARAMS": given.op_params}
    is_timed = given.is_finite or not any(case.is_finite for case in file.manual_data)
    return Case(name=f"case-{number + 1}", timed=is_timed, measures=tuple(measures), gpu=sizes, cpu=sizes)
