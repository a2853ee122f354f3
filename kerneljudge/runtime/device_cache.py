"""Figures that are measured once for a model of device and a toolchain, and kept in the cache."""

import hashlib
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from kerneljudge.build.cache import cache_folder
from kerneljudge.contract import Environment, Phase
from kerneljudge.runtime.locks import FileLock
from kerneljudge.runtime.stopwatch import Budget, Stopwatch

M = TypeVar("M", bound=BaseModel)


def once(kind: type[M], name: str, environment: Environment, stopwatch: Stopwatch, measure: Callable[[], M]) -> M:
    """Returns a cached figure, measuring it first if no process has. Nothing is cached if `measure` raises."""
    path = path_of(name, environment)
    if (known := read(kind, path)) is not None:
        return known
    path.parent.mkdir(parents=True, exist_ok=True)
    with stopwatch.during(Phase.COMPARING, Budget.FREE), FileLock(path.with_suffix(".lock")) as lock:
        lock.take(stopwatch)
        if (known := read(kind, path)) is None:
            write(known := measure(), path)
    return known


def path_of(name: str, environment: Environment) -> Path:
    identity = f"{name} {environment.model_dump_json(exclude={'sandbox', 'memory_bytes'})}"
    return cache_folder() / "figures" / hashlib.sha256(identity.encode()).hexdigest()[:32]


def write(figure: BaseModel, path: Path) -> None:
    """Writes a figure atomically, since another judgement may be reading it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{secrets.token_hex(4)}")
    try:
        partial.write_text(figure.model_dump_json())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read(kind: type[M], path: Path) -> M | None:
    with suppress(FileNotFoundError, ValidationError):  # A crash can leave a file empty, which fails validation.
        return kind.model_validate_json(path.read_bytes())
    return None
