"""GPU MODE: a folder for each problem, whose `task.yml` lists its files, its tests and its benchmarks."""

import ast
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import BaseModel, Field, JsonValue, ValidationError

from kerneljudge.authoring.check import audit_case
from kerneljudge.authoring.importers.imported import (
    Imported,
    Skipped,
    files_in,
    functions_in,
    parse_python,
    statement,
    template,
)
from kerneljudge.contract import (
    Case,
    DeviceKind,
    Family,
    Limits,
    Manifest,
    Measure,
    Package,
    Precision,
    Problem,
    ProblemError,
    RemarkKind,
    Solution,
    Verdict,
    read_text,
)
from kerneljudge.contract.files import faults_of, to_slug
from kerneljudge.runtime.device_host import open_host

_TASK, _REFERENCE, _SUBMISSION = "task.yml", "reference.py", "@SUBMISSION@"
_ENTRY, _CHECK = "custom_kernel", "check_implementation"
_CPU_TIMES = 4  # the smallest case's size, up to which a CPU runs a case as it is
_WIDE_RTOL = 1e-3
_EXAMPLES = {
    Verdict.ACCEPTED: ("submission.py", "submissions/*.py", "solutions/correct/*.py"),
    Verdict.WRONG_ANSWER: ("solutions/wrong/*.py",),
}
_CONSTANT = (RemarkKind.IGNORES_INPUT, RemarkKind.ZERO, RemarkKind.TRIVIAL)
# The default tolerance is finer than a step of a half type. These allow another order of sums, and no coarser type.
_FOR_HALVES = (Measure(name="diff2", rate=3, floor=5e-4), Measure(name="worst"))
_FUTURE = re.compile(r"^from __future__ import .*\n", re.MULTILINE)
_OTHER_SEEDS = re.compile(r"default_rng|\.seed\(|\bRandom(State)?\(")
_HEADER = """import sys

import torch
from torch.utils import _pytree

# The importer has joined the problem's files, and made them run on whichever device judges.
sys.modules.update(dict.fromkeys({modules}, sys.modules[__name__]))
_DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_ignore = lambda *_, **__: None  # Deterministic algorithms take seconds to switch on, and would slow the baseline.
"""
_OWN_CHECK = f"""def check(output, data):
    if torch.get_default_dtype() is not torch.float64:  # as it is for the oracle, whose types this would refuse
        found = {_CHECK}(data, output)
        is_right, reason = found if isinstance(found, tuple) else (not found, found)
        assert is_right, reason
"""

_Arguments = dict[str, JsonValue]


class _File(BaseModel):
    name: str
    source: str


class _Task(BaseModel):
    files: list[_File]
    lang: Literal["py"] = "py"
    description: str = ""
    config: dict[str, Any] = {}
    tests: list[dict[str, bool | int | float | str | list[int]]] = []
    benchmarks: Annotated[list[dict[str, bool | int | float | str | list[int]]], Field(min_length=1)]
    ranking_by: Literal["last", "mean", "geom"] = "last"
    ranked_timeout: Annotated[float, Field(gt=0)] = Limits().run_s
    multi_gpu: bool = False


def find(source: Path) -> list[Path]:
    return files_in(source, _TASK)


def read(path: Path) -> Imported:
    try:
        task = _Task.model_validate(_load_yaml(path))
    except ValidationError as error:
        raise ProblemError(f"{path}: {'; '.join(faults_of(error))}.") from error
    folder = path.resolve().parent
    name, gpus = _listing(folder)
    if task.multi_gpu:
        raise Skipped(f"{path} needs several GPUs.")
    if gpus and all(gpu.startswith("MI") for gpu in gpus):
        raise Skipped(f"{path} is for AMD's GPUs alone.")
    files = {each.name: folder / each.source for each in task.files if each.source != _SUBMISSION}
    evaluator = files.pop(str(task.config.get("main", "eval.py")), None)
    if _REFERENCE not in files:
        raise ProblemError(f"{path} lists no {_REFERENCE}.")
    own = parse_python(files[_REFERENCE], read_text(files[_REFERENCE]))
    calling, has_parts = _calling(own, folder, evaluator)
    checker = _definition(own, _CHECK)
    has_own_check = checker is not None and not any(_is_name(node, "ref_kernel") for node in ast.walk(checker))
    measures = () if has_own_check else _measures(own, checker)
    manifest = Manifest(
        title=name[:200],
        tags=("gpu-mode",),
        precision=Precision.PYTORCH,
        measures=measures,
        own_check=has_own_check,
        families=() if has_own_check else _families(measures),  # Its check's limits are for the listed inputs.
        entry=_ENTRY,
        adapter="adapt" if has_parts else None,
        torch_compile=False,
        limits=Limits(run_s=task.ranked_timeout),
        cases=tuple(_cases(task))[:200],
    )
    parts = [_joined(files), template("gpu_mode_model"), calling, _OWN_CHECK * has_own_check]
    problem = Problem(
        slug=to_slug(name),
        manifest=manifest,
        reference="\n\n\n".join(part.strip("\n") for part in parts if part) + "\n",
        statement=statement(task.description.strip(), f"From GPU MODE: `{folder.parent.name}/{folder.name}`."),
    )
    problem, notes = _without_constant_tests(problem)
    if task.ranking_by == "mean":
        notes.append("It is ranked by the geometric mean of its benchmarks, where GPU MODE takes the plain mean.")
    return Imported(Package(problem=problem, solutions=tuple(_solutions(folder))), notes)


def _load_yaml(path: Path) -> Any:
    try:
        return yaml.safe_load(read_text(path))
    except (yaml.YAMLError, RecursionError) as error:
        raise ProblemError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error


def _listing(folder: Path) -> tuple[str, list[str]]:
    """The problem's name and GPUs, from its set's file two folders up."""
    for path in sorted(folder.parent.parent.glob("*.yaml")):
        listed = found.get("problems") if isinstance(found := _load_yaml(path), dict) else None
        for each in listed if isinstance(listed, list) else ():
            if isinstance(each, dict) and each.get("directory") == f"{folder.parent.name}/{folder.name}":
                return str(each.get("name") or folder.name), [str(gpu) for gpu in each.get("gpus") or ()]
    return folder.name.removesuffix("_py"), []


def _joined(files: dict[str, Path]) -> str:
    modules = [name for name in files if name.endswith(".py") and name != _REFERENCE]
    texts = [f"# {name}\n{_adapted(files[name], is_reference=name == _REFERENCE)}" for name in [*modules, _REFERENCE]]
    body = "\n\n".join(texts)
    header = _HEADER.format(modules=[name.removesuffix(".py") for name in modules])
    return "".join(dict.fromkeys(_FUTURE.findall(body))) + f"{header}\n{_FUTURE.sub('', body)}"


def _adapted(path: Path, *, is_reference: bool) -> str:
    """With the judge's device for `cuda`. In the reference, each seed also gets the call's salt."""
    source = read_text(path)
    nodes = list(ast.walk(parse_python(path, source)))
    # A text that is compared, or is in an f-string, names no device to use.
    kept = {part for node in nodes if isinstance(node, ast.Compare) for part in (node.left, *node.comparators)}
    kept |= {part for node in nodes if isinstance(node, ast.JoinedStr) for part in node.values}
    lines = source.encode().split(b"\n")
    edits: list[tuple[int, int, int, str]] = []  # a line, the columns that are replaced, and by what
    for node in nodes:
        match node:
            case ast.Constant(value="cuda", end_col_offset=int(end)) if node not in kept:
                edits.append((node.lineno, node.col_offset, end, "_DEVICE"))
            case ast.Call(ast.Attribute(attr="cuda"), [], [], end_lineno=int(line), end_col_offset=int(end)):
                if lines[line - 1][:end].endswith(b"cuda()"):
                    edits.append((line, end - len("cuda()"), end, "to(_DEVICE)"))
            case ast.Attribute(ast.Name("torch"), "use_deterministic_algorithms", end_col_offset=int(end)):
                edits.append((node.lineno, node.col_offset, end, "_ignore"))
            case ast.Call(ast.Attribute(attr="manual_seed"), [seed]) if is_reference:
                edits.append((seed.lineno, seed.col_offset, seed.col_offset, "_salt + "))
    for line, start, end, text in sorted(edits, reverse=True):
        lines[line - 1] = lines[line - 1][:start] + text.encode() + lines[line - 1][end:]
    return b"\n".join(lines).decode()


def _calling(reference: ast.Module, folder: Path, evaluator: Path | None) -> tuple[str, bool]:
    """The lines that tell the model what to call, and whether a submission is several functions.

    A seed may also be used as a value, as a mean for example, so it is small wherever the salt makes it fresh.
    """
    text = ast.unparse(reference)
    bits = f"SEED_BITS = {13 if 'manual_seed' in text and not _OTHER_SEEDS.search(text) else 31}\n"
    functions = functions_in(reference)
    if _definition(reference, "generate_input") and _definition(reference, "ref_kernel"):
        return f"{bits}GENERATE, COMPUTE = generate_input, ref_kernel\n", False
    # Else each `reference_PART` takes the first few inputs, and the example submission has a function that ends alike.
    example = folder / "submission.py"
    submitted = functions_in(parse_python(example, read_text(example))) if example.exists() else {}
    parts = [
        (name, other, len(function.args.args))
        for name, function in functions.items()
        for other in submitted
        if name.startswith("reference_") and other.endswith(name.removeprefix("reference"))
    ]
    generator = next((name for name in functions if name.startswith("generate_input")), None)
    if not (parts and generator):
        raise ProblemError(f"{folder / _REFERENCE} does not define generate_input and ref_kernel.")
    fixed = _fixed_arguments(functions[generator], evaluator)
    ours = "".join(f"{name}(*data[:{count}]), " for name, _, count in parts)
    theirs = "".join(f"submission.{other}(*data[:{count}]), " for _, other, count in parts)
    return (
        f"{bits}GENERATE = lambda **case: {generator}(**{fixed} | case)\nCOMPUTE = lambda data: ({ours})\n\n\n"
        f"def adapt(submission):\n    return lambda data: ({theirs})\n"
    ), True


def _fixed_arguments(generator: ast.FunctionDef, evaluator: Path | None) -> dict[str, float]:
    """Those that the evaluator passes to the generator from constants of its own, and no test names."""
    tree = parse_python(evaluator, read_text(evaluator)) if evaluator else ast.Module([], [])
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call) and _is_name(node.func, generator.name))
    pairs = (pair for call in calls for pair in zip(generator.args.args, call.args, strict=False))
    return {name.arg: number for name, given in pairs if (number := _number(tree, given)) is not None}


def _measures(reference: ast.Module, checker: ast.stmt | None) -> tuple[Measure, ...]:
    """Its own tolerances, where they are plain numbers. Else the judge derives its limits."""
    if checker is None:
        given = {name: [_number(reference, ast.Name(name.upper()))] for name in ("rtol", "atol")}
    else:
        keywords = [node for node in ast.walk(checker) if isinstance(node, ast.keyword)]
        given = {name: [_number(reference, k.value) for k in keywords if k.arg == name] for name in ("rtol", "atol")}
    if any(None in values for values in given.values()):
        return ()
    if not any(given.values()):
        if not isinstance(checker, ast.Assign):
            return ()
        if "float16" in ast.unparse(reference):
            return _FOR_HALVES
    limits = {name: max(value or 0 for value in values) for name, values in given.items() if values}
    return (Measure.model_validate({"name": "allclose", **limits}),)


def _families(measures: tuple[Measure, ...]) -> tuple[Family, ...]:
    """A wide tolerance is there to allow coarser arithmetic, which larger inputs would take past it."""
    is_wide = any(each.name == "allclose" and each.rtol >= _WIDE_RTOL for each in measures)
    return (Family.SIGNS, Family.NEGATIVE) if is_wide else tuple(Family)


def _cases(task: _Task) -> Iterator[Case]:
    """On a CPU, a case that is much larger than the smallest gets that one's numbers."""
    listed: list[tuple[str, _Arguments, bool]] = []
    for kind, cases in (("test", task.tests), ("benchmark", task.benchmarks)):
        for number, case in enumerate(cases, 1):
            is_timed = kind == "benchmark" and (task.ranking_by != "last" or number == len(cases))
            arguments: dict[str, Any] = {name: value for name, value in case.items() if name != "seed"}
            listed.append((f"{kind}-{number}", arguments, is_timed))
    smallest = min((arguments for _, arguments, _ in listed), key=_size)
    numbers = {name: value for name, value in smallest.items() if not isinstance(value, str | bool)}
    seen = [arguments for _, arguments, is_timed in listed if is_timed]
    for name, arguments, is_timed in listed:
        if is_timed or arguments not in seen:  # Tests may differ in nothing but their seeds.
            seen.append(arguments)
            is_small = all(
                own <= _CPU_TIMES * least for own, least in zip(_size(arguments), _size(smallest), strict=True)
            )
            on_cpu = arguments if is_small else arguments | numbers
            yield Case(name=name, timed=is_timed, gpu={"CASE": arguments}, cpu={"CASE": on_cpu})


def _size(arguments: _Arguments) -> tuple[int, int]:
    """Its largest number, which the work may grow with as a cube, and the product of all."""
    totals = (sum(n for n in each if type(n) is int) if isinstance(each, list) else each for each in arguments.values())
    numbers = [max(total, 1) for total in totals if type(total) is int]
    return max(numbers, default=1), math.prod(numbers)


def _without_constant_tests(problem: Problem) -> tuple[Problem, list[str]]:
    """A test may name a kind of input that is the same for every seed, such as the identity. It could be replayed."""

    def kind_of(case: Case) -> str:
        arguments = case.cpu["CASE"]
        assert isinstance(arguments, dict)
        return ", ".join(value for value in arguments.values() if isinstance(value, str))

    cases = problem.manifest.cases
    examples = {kind_of(case): case for case in cases if not case.timed}
    for kind in {"", *(kind_of(case) for case in cases if case.timed)}:
        examples.pop(kind, None)
    constant = [
        kind
        for kind, case in examples.items()
        if any(flaw.kind in _CONSTANT for flaw in audit_case(problem, case, open_host(DeviceKind.CPU)).flaws)
    ]
    manifest = problem.manifest.model_copy(update={"cases": tuple(c for c in cases if kind_of(c) not in constant)})
    notes = [f"These tests were left out, since their answers can be known ahead: {'; '.join(constant)}."]
    return problem.model_copy(update={"manifest": manifest}), notes if constant else []


def _solutions(folder: Path) -> Iterator[Solution]:
    for verdict, patterns in _EXAMPLES.items():
        for path in (path for pattern in patterns for path in sorted(folder.glob(pattern))):
            name = to_slug(path.relative_to(folder).with_suffix("").as_posix())
            yield Solution(path=f"submissions/{verdict}/{name}.py", verdict=verdict, source=read_text(path))


def _definition(tree: ast.Module, name: str) -> ast.stmt | None:
    assignments = (node for node in tree.body if isinstance(node, ast.Assign) and _is_name(node.targets[0], name))
    return functions_in(tree).get(name) or next(assignments, None)


def _number(tree: ast.Module, node: ast.expr) -> float | None:
    """The value of a literal, or of a name that the module sets to one."""
    if isinstance(node, ast.Name) and isinstance(assignment := _definition(tree, node.id), ast.Assign):
        node = assignment.value
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, int | float) else None


def _is_name(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name
