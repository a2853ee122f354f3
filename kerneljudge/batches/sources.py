"""Reads a batch: JSON Lines, a folder of pairs, or a KernelBench run folder."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from kerneljudge.batches.spool import Spool
from kerneljudge.contract import (
    MAX_SOURCE_BYTES,
    Mode,
    ProblemError,
    Result,
    UnusableSubmission,
    Verdict,
    decode_source,
    read_text,
)
from kerneljudge.contract.batch import Item, ItemResult
from kerneljudge.contract.files import faults_of
from kerneljudge.contract.parsing import TooComplex, load_json

_KERNEL = re.compile(r"level_(\d+)_problem_(\d+)_sample_\d+_kernel\.py")
_MAX_FAULTS = 20

_Found = Iterator[tuple[str, Any]]  # where it is, and its fields


class BatchError(ValueError):
    pass


@dataclass
class Work:
    items: Sequence[Item] = field(default_factory=list)
    refused: list[ItemResult] = field(default_factory=list)  # sources that need no judge, such as empty ones
    places: dict[str, str] = field(default_factory=dict)  # where each item was found, by its name


def read_batch(path: Path, *, references: Path | None = None, mode: Mode = Mode.RANKED) -> Work:
    """Raises `BatchError` with the faults of the batch itself. `references` is a KernelBench checkout."""
    try:
        found = _lines(path) if path.is_file() else _run_folder(path, references) if _kernels(path) else _pairs(path)
        work, faults = _collect(found, mode)
    except (OSError, ProblemError, UnicodeError) as error:
        raise BatchError(f"Cannot read the batch: {error}") from error
    if faults:
        raise BatchError("\n  ".join([f"{path} has {len(faults)} bad item(s):", *faults[:_MAX_FAULTS]]))
    if not work.places:
        raise BatchError(
            f"{path} holds no submission. Give JSON Lines, a folder whose subfolders hold reference.py and "
            "submission.py, or a folder of level_L_problem_P_sample_S_kernel.py files."
        )
    return work


def _collect(found: _Found, mode: Mode) -> tuple[Work, list[str]]:
    work, faults, spool = Work(), [], Spool()
    for place, fields in found:
        try:
            if not isinstance(fields, dict) or not isinstance(fields.get("source"), str | bytes):
                raise BatchError("it must be a JSON object whose `source` is text")
            item = Item.model_validate({"name": place, "mode": mode, **fields, "source": "pass"})
            if item.name in work.places:
                raise BatchError(f"the name {item.name!r} has been used already")
            work.places[item.name] = place
            spool.add(item.model_copy(update={"source": decode_source(fields["source"])}))
        except UnusableSubmission as error:
            work.refused.append(ItemResult(name=item.name, result=unusable(error, item.problem or "inline", item.mode)))
        except (ValidationError, BatchError) as error:
            faults.append(f"{place}: {'; '.join(faults_of(error)) if isinstance(error, ValidationError) else error}")
    work.items = spool.items()
    return work, faults


def unusable(error: UnusableSubmission, problem: str, mode: Mode) -> Result:
    return Result(verdict=Verdict.INVALID, message=str(error), problem=problem, problem_version="", mode=mode)


def _lines(path: Path) -> _Found:
    with path.open("rb") as file, io.TextIOWrapper(file, json.detect_encoding(file.peek(4)), newline="\n") as lines:
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                fields = load_json(line)
            except TooComplex as error:
                raise BatchError(f"Line {number} of {path} {error}. Put one object on each line.") from error
            except ValueError as error:
                reason = f"Line {number} of {path} is not JSON: {error}. Put one object on each line."
                raise BatchError(reason) from error
            yield f"line-{number}", fields


def _pairs(folder: Path) -> _Found:
    for file in sorted(folder.glob("*/submission.py")):
        yield file.parent.name, {"reference": read_text(file.with_name("reference.py")), "source": _read(file)}


def _kernels(folder: Path) -> dict[Path, re.Match[str]]:
    return {file: found for file in sorted(folder.iterdir()) if (found := _KERNEL.fullmatch(file.name))}


def _run_folder(folder: Path, references: Path | None) -> _Found:
    if references is None:
        raise BatchError("A KernelBench run folder holds no references. Give a checkout with --references.")
    for file, found in _kernels(folder).items():
        pattern = f"level{int(found[1])}/{int(found[2])}_*.py"
        if not (matches := [*references.glob(f"KernelBench/{pattern}"), *references.glob(pattern)]):
            raise BatchError(f"{references} has no {pattern}, which {file.name} needs.")
        yield file.name.removesuffix("_kernel.py"), {"reference": read_text(matches[0]), "source": _read(file)}


def _read(file: Path) -> bytes:
    with file.open("rb") as opened:
        return opened.read(MAX_SOURCE_BYTES + 1)
