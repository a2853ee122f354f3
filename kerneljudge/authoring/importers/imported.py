"""What the importers share."""

import ast
import warnings
from dataclasses import dataclass, field
from pathlib import Path

from kerneljudge.contract import Package, ProblemError, read_text

_INSTALLED = ("site-packages", "node_modules")


class Skipped(ProblemError):
    """The problem is for hardware that the judge does not support, so leaving it out is no failure."""


@dataclass(frozen=True)
class Imported:
    package: Package
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Reference:
    source: str
    names: set[str]  # of its functions and classes
    description: str  # from Model's docstring


def files_in(source: Path, pattern: str) -> list[Path]:
    """Those at any depth whose names match, or the file itself. Hidden and installed files are left out."""
    if not source.is_dir():
        return [source] if source.match(pattern) else []
    return [
        path
        for path in sorted(source.rglob(pattern))
        if not any(part[0] == "." or part in _INSTALLED for part in path.relative_to(source).parts)
    ]


def parse_python(path: Path, source: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise ProblemError(f"{path} is not valid Python: {error}.") from error


def functions_in(tree: ast.Module) -> dict[str, ast.FunctionDef]:
    return {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}


def template(name: str) -> str:
    """Code that an importer adds to a reference."""
    return Path(__file__).with_name(f"{name}.py.txt").read_text(encoding="utf-8")


def read_reference(path: Path, *required: str) -> Reference:
    source = read_text(path)
    tree = parse_python(path, source)
    defined = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    assigned = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    if missing := [name for name in required if name not in {*defined, *assigned}]:
        raise ProblemError(f"{path} does not define {' or '.join(missing)}.")
    description = ast.get_docstring(defined["Model"]) if "Model" in defined else None
    return Reference(source, set(defined), description or "")


def statement(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs)) + "\n"
