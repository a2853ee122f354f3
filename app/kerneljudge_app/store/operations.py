"""A digest of what a reference computes, whatever its names and sizes are, by which duplicate problems are found."""

import ast
import hashlib
import warnings
from collections import Counter
from collections.abc import Iterator

_MAX_LENGTH = 100_000  # A longer reference is digested as text, since parsing it would take too much memory.
_OF_INPUTS = {"get_inputs", "get_init_inputs"}
_COMPUTE_NOTHING = {"init", "super", "contiguous", "parameter", "registerbuffer", "randn", "rand", "tensor", "empty"}
_OPERATORS = {"matmult": "matmul", "mm": "matmul", "mult": "mul", "usub": "neg"}


def digest_of(reference: str) -> str:
    """Returns a digest that is the same for references that call the same functions equally often. Nothing is run.

    `torch.relu(x)`, `x.relu()` and a layer `nn.ReLU()` are all one function.
    """
    found = sorted(Counter(_OPERATORS.get(name, name) for name in _operations(reference)).items())
    return hashlib.sha256(repr(found or reference.split()).encode()).hexdigest()


def _operations(reference: str) -> Iterator[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            body = ast.parse(reference).body if len(reference) <= _MAX_LENGTH else []
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return  # The problem's check will report what is wrong with the reference.
    definitions = [each for each in body if isinstance(each, ast.ClassDef | ast.FunctionDef)]
    own_names = {each.name for each in definitions}
    for node in (node for each in definitions if each.name not in _OF_INPUTS for node in ast.walk(each)):
        match node:
            case ast.Call(func=ast.Attribute(value=ast.Name(id="self"))):
                pass  # A layer is counted where it is constructed, and not where it is called.
            case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name)) if name not in own_names:
                if (folded := name.replace("_", "").lower()) not in _COMPUTE_NOTHING:
                    yield folded
            case ast.BinOp(op=operator) | ast.AugAssign(op=operator):
                yield type(operator).__name__.lower()
            case ast.UnaryOp(op=ast.USub(), operand=operand) if not isinstance(operand, ast.Constant):
                yield "usub"
            case ast.Attribute(attr="T" | "mT"):
                yield "t"
