"""Reads problems from disk: a bundled slug, a problem folder or a bare reference file."""

import os
import re
import tomllib
from pathlib import Path

from pydantic import ValidationError

from kerneljudge.contract.problem import Manifest, Problem

_PACKAGE = Path(__file__).resolve().parents[1]


class ProblemError(ValueError):
    """The problem cannot be found or read."""


def bundled_folder() -> Path:
    """Where the bundled problems are: inside the package when installed, beside it in a checkout."""
    installed = _PACKAGE / "problems"
    return installed if installed.is_dir() else _PACKAGE.parent / "problems"


def bundled_problems() -> list[Problem]:
    return [_read_folder(folder) for folder in _bundled().values()]


def load_problem(problem: str | os.PathLike[str]) -> Problem:
    """A string that is a bundled slug means that problem; write `./softmax` for a folder of the same name."""
    bundled = _bundled()
    path = bundled.get(problem, Path(problem)) if isinstance(problem, str) else Path(problem)
    if os.path.isdir(path):
        return _read_folder(path)
    if os.path.isfile(path):
        return Problem(slug=_slug(path.stem), manifest=Manifest(title=_slug(path.stem)), reference=_read(path))
    raise ProblemError(
        f"There is no problem {os.fspath(problem)!r}. "
        f"Give a problem folder, a reference file, or one of: {', '.join(bundled)}."
    )


def _bundled() -> dict[str, Path]:
    return {path.parent.name: path.parent for path in sorted(bundled_folder().glob("*/problem.toml"))}


def _read_folder(folder: Path) -> Problem:
    statement = folder / "statement.md"
    return Problem(
        slug=_slug(folder.resolve().name),
        manifest=_read_manifest(folder / "problem.toml"),
        reference=_read(folder / "reference.py"),
        statement=_read(statement) if statement.exists() else "",
        starters={path.name: _read(path) for path in sorted(folder.glob("starters/*.py"))},
    )


def _read_manifest(path: Path) -> Manifest:
    try:
        return Manifest.model_validate(tomllib.loads(_read(path)))
    except tomllib.TOMLDecodeError as error:
        raise ProblemError(f"{path} is not valid TOML: {error}") from error
    except ValidationError as error:
        faults = "".join(f"\n  {'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise ProblemError(f"{path} is not a valid manifest:{faults}") from error


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ProblemError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise ProblemError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def _slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_-")[:100] or "problem"
