"""FlashInfer-Bench's trace sets and SOL-ExecBench's folders: a definition, its workloads and its solutions."""

import ast
import base64
import glob
import hashlib
import math
import operator
import re
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from pprint import pformat
from typing import Any

import safetensors

from kerneljudge.authoring.importers import flashinfer_solutions
from kerneljudge.authoring.importers.flashinfer_files import (
    ITEM_BYTES,
    Definition,
    Input,
    SolutionFile,
    Tensor,
    Workload,
    load,
    workloads_in,
)
from kerneljudge.authoring.importers.imported import Imported, files_in, functions_in, parse_python, statement, template
from kerneljudge.contract import Case, Manifest, Package, Precision, Problem, ProblemError, Solution
from kerneljudge.contract.files import to_slug

_SOL_DEFINITION = "definition.json"
_MAX_CASES = 200
_MAX_SAVED_BYTES = 800 << 10  # They are kept in the reference, which may have 1 MiB.
_CPU_BYTES = 8 << 20
_MADE_UP_SIZE = 64
_OPERATORS: dict[type[ast.operator], Callable[[int, int], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: lambda base, power: base ** min(power, 62),
}
# SOL-ExecBench draws a floating input by its name. The first that matches counts.
_SOL_DRAWS = {
    "mask": r"(x|text|aspect_ratio|drop|attention)_mask",
    "cos": r"cos(_cached)?|rope_cos",
    "sin": r"sin(_cached)?|rope_sin",
    "positive": r"(.*_)?(r?std|var|variance)\d*",
    "summed_decay": r"A_cumsum",
    "decay": r"A|A_log|g",
    "probabilities": r"(attn|attention|routing)_weights",
    "matrix": r"(weight|.*_(weights?|projs?|weight_matrix))\d*",
}


def find(source: Path) -> list[Path]:
    return [path for path in files_in(source, "*.json") if path.name == _SOL_DEFINITION or _trace_set(path)]


def read(path: Path) -> Imported:
    definition, root = load(Definition, path), _trace_set(path)
    order = _reference_order(definition, path)
    if root:
        files = sorted(root.glob(f"workloads/**/{glob.escape(definition.name.replace('/', '_'))}.jsonl"))
    else:
        files = sorted(path.parent.glob("workload*.jsonl"))
    workloads = [workload for file in files for workload in workloads_in(file)]
    notes = []
    if not workloads:
        workloads = [_made_up_workload(definition, path)]
        notes.append(f"It has no workload, so each free axis is {_MADE_UP_SIZE}. Set your own sizes in problem.toml.")
    saved = _Saved(root or path.resolve().parent)
    cases, left_out = _cases(definition, workloads, saved)
    if not cases:
        raise ProblemError(f"No workload of {path} can be used. {left_out[0]}")
    if left_out:
        notes.append(f"{len(left_out)} of {len(workloads)} workloads were left out. The first: {left_out[0]}")
    origin = "FlashInfer-Bench" if root else "SOL-ExecBench"
    manifest = Manifest(
        title=definition.name[:200],
        tags=(origin.lower(), *([definition.op_type[:50]] if definition.op_type else [])),
        precision=_precision(definition, workloads),
        entry="run",
        torch_compile=False,
        cases=cases,
    )
    inputs, outputs = ", ".join(definition.inputs), ", ".join(definition.outputs)
    problem = Problem(
        slug=to_slug(definition.name),
        manifest=manifest,
        reference=_reference(definition, order, saved.texts, is_sol=root is None),
        statement=statement(
            definition.description or "", f"Define `run({inputs})`, which returns `{outputs}`.", f"From {origin}."
        ),
    )
    solutions = _solutions(definition, path, root, notes)
    return Imported(Package(problem=problem, solutions=solutions), notes)


def _trace_set(path: Path) -> Path | None:
    """The folder that holds `definitions/`, if the file is in that or one folder below."""
    return next((each.parent for each in path.absolute().parents[:2] if each.name == "definitions"), None)


def _reference_order(definition: Definition, path: Path) -> list[int]:
    """Returns the places of the inputs in the order that the reference takes them, which is not always as listed."""
    if (run := functions_in(parse_python(path, definition.reference)).get("run")) is None:
        raise ProblemError(f"The reference of {path} does not define run.")
    listed = list(definition.inputs)
    taken = [each.arg for each in (*run.args.posonlyargs, *run.args.args)][: len(listed)]
    return [listed.index(name) for name in (taken if set(taken) == set(listed) else listed)]


class _Saved:
    """The workloads' own tensors, as text for the reference."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.texts: dict[str, str] = {}

    def read(self, given: Input, nbytes: int) -> bytes:
        if nbytes > 16 * _MAX_SAVED_BYTES:
            raise ProblemError(f"Its tensor {given.tensor_key} is too large to keep in a problem.")
        path = next(
            (each / given.path for each in (self._root, *self._root.parents) if (each / given.path).is_file()), None
        )
        if path is None:
            raise ProblemError(f"It needs {given.path}, which is not there.")
        try:
            tensors = dict(safetensors.deserialize(path.read_bytes()))  # type: ignore[no-untyped-call]
            content = bytes(tensors[given.tensor_key]["data"])
        except (OSError, KeyError, safetensors.SafetensorError) as error:
            reason = f"Cannot read {given.tensor_key} from {path}: {error}. With Git LFS, run `git lfs pull`."
            raise ProblemError(reason) from error
        if len(content) != nbytes:
            raise ProblemError(f"The tensor {given.tensor_key} of {path} is not of the size that its axes give.")
        return content

    def keep(self, contents: Mapping[str, bytes]) -> dict[str, str]:
        """Keeps all of one workload's or none, and returns their keys."""
        keys = {name: hashlib.sha256(content).hexdigest()[:12] for name, content in contents.items()}
        texts = self.texts | {keys[name]: base64.b85encode(zlib.compress(c)).decode() for name, c in contents.items()}
        if sum(map(len, texts.values())) > _MAX_SAVED_BYTES:
            raise ProblemError(f"Its saved tensors would take the problem's over {_MAX_SAVED_BYTES >> 10} KiB.")
        self.texts = texts
        return keys


def _cases(definition: Definition, workloads: list[Workload], saved: _Saved) -> tuple[tuple[Case, ...], list[str]]:
    """With why each of the others was left out. On a CPU, a large workload gives way to the smallest."""
    usable: dict[str, tuple[float, dict[str, Any]]] = {}
    left_out = []
    for number, workload in enumerate(workloads, 1):
        try:
            if len(usable) == _MAX_CASES:
                raise ProblemError(f"A problem has at most {_MAX_CASES} cases.")
            axes = _axes(definition, workload)
            nbytes = {name: _bytes(each, axes) for name, each in definition.inputs.items()}
            sizes = {"AXES": axes, "GIVEN": _given(definition, workload, nbytes, saved)}
        except ProblemError as error:
            left_out.append(f"Workload {number}: {error}")
            continue
        if all(sizes != other for _, other in usable.values()):
            usable[f"workload-{number}"] = sum(nbytes.values()), sizes
    smallest = min(usable.values(), key=lambda each: each[0], default=(0, {}))[1]
    cases = (
        Case(name=n, gpu=sizes, cpu=sizes if size <= _CPU_BYTES else smallest) for n, (size, sizes) in usable.items()
    )
    return tuple(cases), left_out


def _given(definition: Definition, workload: Workload, nbytes: Mapping[str, int], saved: _Saved) -> dict[str, Any]:
    if unknown := workload.inputs.keys() - definition.inputs.keys():
        raise ProblemError(f"The definition has no input {min(unknown)}.")
    given: dict[str, Any] = {}
    contents = {}
    for name, each in workload.inputs.items():
        if each.type == "safetensors":
            contents[name] = saved.read(each, nbytes[name])
        elif each.type == "custom":
            given[name] = {"custom": True}
        elif each.type == "scalar":
            if each.value is None or not math.isfinite(each.value):
                raise ProblemError(f"Its scalar {name} needs a finite value.")
            given[name] = {"scalar": each.value}
    return given | {name: {"saved": key} for name, key in saved.keep(contents).items()}


def _axes(definition: Definition, workload: Workload) -> dict[str, int]:
    axes = {name: axis.value for name, axis in definition.axes.items() if axis.value is not None} | workload.axes
    for name, axis in definition.axes.items():
        try:
            if name not in axes:
                axes[name] = _evaluate(ast.parse(axis.expression or "", mode="eval").body, axes)
        except (SyntaxError, ValueError, KeyError, ArithmeticError) as error:
            raise ProblemError(f"The axis {name} has no value.") from error
    return axes


def _evaluate(node: ast.expr, axes: Mapping[str, int]) -> int:
    match node:
        case ast.Constant(value=int(value)):
            return value
        case ast.Name(id=name):
            return axes[name]
        case ast.BinOp(left, sign, right):
            if abs(value := int(_OPERATORS[type(sign)](_evaluate(left, axes), _evaluate(right, axes)))) < 1 << 62:
                return value
    raise ValueError


def _bytes(tensor: Tensor, axes: Mapping[str, int]) -> int:
    if unknown := [axis for axis in tensor.shape or () if axis not in axes and not str(axis).isdecimal()]:
        raise ProblemError(f"The axis {unknown[0]} has no value.")
    sizes = (axes[str(axis)] if axis in axes else int(axis) for axis in tensor.shape or ())
    return math.prod(sizes) * ITEM_BYTES[tensor.torch_dtype]


def _made_up_workload(definition: Definition, path: Path) -> Workload:
    for name, each in definition.inputs.items():
        if "float" not in each.dtype or each.shape is None:
            raise ProblemError(f"{path} has no workload, and its input {name} cannot be made up.")
    return Workload(axes={name: _MADE_UP_SIZE for name, axis in definition.axes.items() if axis.type == "var"})


def _precision(definition: Definition, workloads: list[Workload]) -> Precision:
    """That of its coarsest floating type. Their usual tolerance of 1% allows TF32 for float32."""
    types = {each.dtype for each in (*definition.inputs.values(), *definition.outputs.values())}
    if any(name.startswith(("bfloat", "float8", "float4")) for name in types):
        return Precision.BF16
    if "float16" in types:
        return Precision.FP16
    tolerances = [(each.tolerance or {}).get("max_rtol", 0.01) for each in workloads]
    is_strict = any(isinstance(each, int | float) and each < 1e-3 for each in tolerances)
    return Precision.FP32 if is_strict else Precision.TF32


def _reference(definition: Definition, order: list[int], saved: Mapping[str, str], *, is_sol: bool) -> str:
    def axes_of(tensor: Tensor) -> list[str] | None:
        return None if tensor.shape is None else [str(axis) for axis in tensor.shape]

    def draw_of(name: str, tensor: Tensor) -> str | None:
        shape = tensor.shape or []
        if definition.op_type == "sampling" and name == "probs":
            return "probabilities"
        if not (is_sol and shape):
            return None
        if name in ("attention_mask", "causal_mask") and len(shape) > 1:
            return "causal"
        kind = next((kind for kind, pattern in _SOL_DRAWS.items() if re.fullmatch(pattern, name)), None)
        return None if kind == "matrix" and len(shape) < 2 else kind

    inputs = [(name, axes_of(each), each.torch_dtype, draw_of(name, each)) for name, each in definition.inputs.items()]
    outputs = [(name, axes_of(each), each.torch_dtype) for name, each in definition.outputs.items()]
    settings = [
        f"INPUTS = {pformat(inputs, width=110)}",
        f"REFERENCE_ORDER = {order}",
        f"OUTPUTS = {pformat(outputs, width=110)}",
        f"CUSTOM_INPUTS = {definition.custom_inputs_entrypoint}",
        f"SAVED = {pformat(saved)}",
    ]
    return (
        "\n\n\n".join([definition.reference.strip("\n"), template("flashinfer_model").rstrip(), "\n".join(settings)])
        + "\n"
    )


def _solutions(definition: Definition, path: Path, root: Path | None, notes: list[str]) -> tuple[Solution, ...]:
    """Adds a note for each that is left out."""
    found: dict[str, Solution] = {}
    for file in sorted(root.glob("solutions/**/*.json") if root else path.parent.glob("solution*.json")):
        try:
            if root and definition.name.encode() not in file.read_bytes():  # which is quicker than parsing it
                continue
            solution = load(SolutionFile, file)
            if solution.definition == definition.name or not root:
                converted = flashinfer_solutions.convert(solution, file.parent)
                if found.setdefault(converted.path, converted) != converted:
                    raise ProblemError("Another has its name.")
        except (ProblemError, OSError) as error:
            notes.append(f"The solution {file.name} was left out. {error}")
    return tuple(found.values())
