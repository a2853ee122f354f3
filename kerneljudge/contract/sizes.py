"""Sizes of a contestant's own, for a run that is never ranked. Nothing here reads a hidden case."""

import ast
import re
from collections.abc import Mapping

from kerneljudge.contract.messages import Message
from kerneljudge.contract.problem import Case, Problem
from kerneljudge.contract.submission import Mode

Sizes = dict[str, int | list[int]]  # values for the reference's module-level constants

OWN_CASE = "own-sizes"
_MAX_LENGTH = 500
_MAX_SIZE = (1 << 31) - 1
_ASSIGNMENT = re.compile(r"(\w+)=(\d+(?:x\d+)*)", re.ASCII)
_WHOLE_ARITHMETIC = (ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.FloorDiv, ast.Pow, ast.LShift, ast.Load)


class UnusableSizes(ValueError):
    """The message says why, in words for the contestant."""


def parse_sizes(text: str) -> Sizes:
    """Reads `ROWS=100, SHAPE=8x64`. Commas or spaces part the sizes."""
    if len(text) > _MAX_LENGTH:
        raise UnusableSizes(Message("sizes_too_long", limit=_MAX_LENGTH))
    sizes: Sizes = {}
    for part in "=".join(map(str.strip, text.split("="))).replace(",", " ").split():
        if not (found := _ASSIGNMENT.fullmatch(part)):
            raise UnusableSizes(Message("not_a_size", text=part))
        if found[1] in sizes:
            raise UnusableSizes(Message("size_twice", name=found[1]))
        numbers = [int(number) for number in found[2].split("x")]
        sizes[found[1]] = numbers if len(numbers) > 1 else numbers[0]
    return sizes


def sizes_text(sizes: Mapping[str, int | list[int]]) -> str:
    """As `parse_sizes` reads it."""
    return ", ".join(f"{name}={'x'.join(map(str, _listed(value)))}" for name, value in sizes.items())


def mode_for(mode: Mode, sizes: Sizes | None) -> Mode:
    return Mode.SCRATCH if sizes and mode is Mode.RANKED else mode


def size_names(problem: Problem) -> dict[str, bool]:
    """Returns the sizes that may be set, each with whether it is a shape.

    They are those that the shown cases set or, if they set none, the reference's constants that are whole numbers.
    """
    cases = [each for case in problem.without_hidden_cases().manifest.cases for each in case.extremes()]
    given = {name: value for case in cases for name, value in (case.cpu | case.gpu).items()}
    named = {name: isinstance(value, list) for name, value in given.items() if _is_whole(value)}
    return named or _constants(problem.reference)


def own_case(problem: Problem, sizes: Mapping[str, int | list[int]]) -> Case:
    """Returns the first timed case that is shown, with these sizes in place of its own. Raises `UnusableSizes`."""
    known = size_names(problem)
    own: Sizes = {}
    for name, value in sizes.items():
        if name not in known:
            if not known:
                raise UnusableSizes(Message("no_sizes", name=name[:100]))
            raise UnusableSizes(Message("unknown_size", name=name[:100], known=", ".join(known)))
        if not _is_whole(value) or not all(0 <= number <= _MAX_SIZE for number in _listed(value)):
            raise UnusableSizes(Message("size_out_of_range", name=name, limit=_MAX_SIZE))
        if isinstance(value, list) and not known[name]:
            raise UnusableSizes(Message("size_not_a_shape", name=name))
        own[name] = _listed(value) if known[name] else value
    usual = min(problem.without_hidden_cases().manifest.cases, key=lambda case: not case.timed).extremes()[-1]
    return usual.model_copy(update={"name": OWN_CASE, "timed": True, "gpu": usual.gpu | own, "cpu": usual.cpu | own})


def _listed(value: int | list[int]) -> list[int]:
    return value if isinstance(value, list) else [value]


def _is_whole(value: object) -> bool:
    return all(type(each) is int for each in value) if isinstance(value, list) else type(value) is int


def _constants(reference: str) -> dict[str, bool]:
    """A constant that another is worked out from is left out, since setting it would not change that other."""
    try:
        assignments = [node for node in ast.parse(reference).body if isinstance(node, ast.Assign)]
    except (SyntaxError, ValueError, RecursionError):
        return {}
    found: dict[str, bool] = {}
    for assignment in assignments:
        for target in assignment.targets:
            pairs = [(target, assignment.value)]
            if isinstance(target, ast.Tuple) and isinstance(assignment.value, ast.Tuple):
                pairs = list(zip(target.elts, assignment.value.elts, strict=False))
            for name, value in pairs:
                if isinstance(name, ast.Name) and all(_keeps_whole(node, found) for node in ast.walk(value)):
                    found[name.id] = isinstance(value, ast.Tuple | ast.List)
    read = {node.id for each in assignments for node in ast.walk(each.value) if isinstance(node, ast.Name)}
    return {name: is_shape for name, is_shape in found.items() if name not in read}


def _keeps_whole(node: ast.AST, constants: Mapping[str, bool]) -> bool:
    if isinstance(node, ast.Constant):
        return type(node.value) is int
    if isinstance(node, ast.Name):
        return constants.get(node.id) is False
    return isinstance(node, (ast.Tuple, ast.List, *_WHOLE_ARITHMETIC))
