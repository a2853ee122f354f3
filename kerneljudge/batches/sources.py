"""Reads a batch: JSON Lines or a JSON array, a folder of pairs, or a KernelBench run folder."""

import hashlib
import io
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

from pydantic import Field, JsonValue, ValidationError
from pydantic_core import PydanticSerializationError

from kerneljudge.batches.spool import Spool
from kerneljudge.contract import (
    MAX_SOURCE_BYTES,
    Frozen,
    Mode,
    ProblemError,
    UnusableSubmission,
    decode_source,
    load_problem,
    read_text,
)
from kerneljudge.contract.batch import Item, ItemResult, unusable
from kerneljudge.contract.files import MANIFEST, REFERENCE, faults_of
from kerneljudge.contract.kernelbench import short_type_name
from kerneljudge.contract.parsing import TooComplex, check_json
from kerneljudge.contract.submission import Submission, SubmissionFormat
from kerneljudge.contract.uploads import from_files, read_folder

_KERNEL = re.compile(r"level_(\d+)_problem_(\d+)_sample_(\d+)_kernel\.py")
_MAX_FAULTS = 20
_DECODER = json.JSONDecoder(parse_constant=lambda _: None)  # Python and pandas write NaN for a missing value

_Found = Iterator[tuple[str, Any]]  # where it is, and its fields


class BatchError(ValueError):
    pass


class Labels(Frozen):
    """What a results file says of an item, beside its result. No judge sees it."""

    problem: str | None = None
    level: str | None = None
    extra: dict[str, JsonValue] = Field(default={}, description="The item's keys that mean nothing to the judge")


@dataclass
class Work:
    items: Sequence[Item] = field(default_factory=list)  # those to be judged, of which no two are alike
    copies: dict[str, list[str]] = field(default_factory=dict)  # the names of the others, by that of the one judged
    refused: list[ItemResult] = field(default_factory=list)  # sources that need no judge, such as empty ones
    places: dict[str, str] = field(default_factory=dict)  # where each item was found, by its name
    labels: Sequence[Labels] = field(default_factory=list)  # in the order of `places`
    digests: dict[str, str] = field(default_factory=dict)  # by name, but for those refused


def read_batch(
    path: Path,
    *,
    references: Path | None = None,
    mode: Mode = Mode.RANKED,
    rules: Mapping[str, Any] = {},
    resize: Callable[[Item], Item] = lambda item: item,
) -> Work:
    """Raises `BatchError` with the faults of the batch itself.

    `references` is a KernelBench checkout, or the problems imported from one. `rules` are for the items that do not
    set them.
    """
    try:
        found = _objects(path) if path.is_file() else _run_folder(path, references) if _kernels(path) else _pairs(path)
        work, faults = _collect(found, {"mode": mode, **rules}, resize)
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


def _collect(found: _Found, defaults: Mapping[str, Any], resize: Callable[[Item], Item]) -> tuple[Work, list[str]]:
    work, faults = Work(), []
    items, labels = Spool[Item](), Spool[Labels]()
    firsts: dict[str, str] = {}  # the name of the first item with each content
    for place, fields in found:
        try:
            item, extra = _split(fields, place, defaults)
            if item.name in work.places:
                raise BatchError(f"the name {item.name!r} has been used already")
            labels.add(_labels(item, extra))
            work.places[item.name] = place
            if fields["source"] is None:
                raise UnusableSubmission("The item's source is null.")
            item = resize(item.model_copy(update=dict(_code(item, fields["source"]))))
        except UnusableSubmission as error:
            work.refused.append(ItemResult(name=item.name, result=unusable(error, item.problem or "inline", item.mode)))
            continue
        except (ValidationError, BatchError) as error:
            faults.append(f"{place}: {'; '.join(faults_of(error)) if isinstance(error, ValidationError) else error}")
            continue
        work.digests[item.name] = item.digest
        first = firsts.setdefault(item.model_copy(update={"name": ""}).digest, item.name)
        if first == item.name:
            items.add(item)
        else:
            work.copies.setdefault(first, []).append(item.name)
    work.items, work.labels = items.values(), labels.values()
    return work, faults


def _split(fields: object, place: str, defaults: Mapping[str, Any]) -> tuple[Item, dict[str, Any]]:
    """The item, without its source as yet, and the keys that are the user's own. A null counts as a key left out."""
    if isinstance(fields, dict) and "source" not in fields:
        raise BatchError(f"it has no `source`, which is the kernel's text. Its keys are {str(list(fields))[:200]}")
    if not (isinstance(fields, dict) and isinstance(fields["source"], str | bytes | Path | None)):
        raise BatchError("it must be a JSON object whose `source` is text, or null")
    extra = {key: value for key, value in fields.items() if key not in Item.model_fields}
    for key in extra:
        if (meant := key.strip().lower().replace("-", "_")) in Item.model_fields and meant not in fields:
            raise BatchError(f"the key {key!r} may mean `{meant}`. Write it so, or give it another name")
    own = {key: value for key, value in fields.items() if key in Item.model_fields and value is not None}
    if type(own.get("name")) in (int, float):
        own["name"] = str(own["name"])
    if isinstance(own.get("precision"), str):
        own["precision"] = short_type_name(own["precision"])
    if isinstance(own.get("limits"), dict):
        own["limits"] = defaults.get("limits", {}) | own["limits"]
    return Item.model_validate({"name": place, **defaults, **own, "source": "pass"}), extra


def _labels(item: Item, extra: dict[str, Any]) -> Labels:
    """KernelBench's keys `level` and `problem_id` name a reference's problem. Else its text does."""
    level, number = (None if extra.get(key) is None else as_text(extra[key]) for key in ("level", "problem_id"))
    if item.problem is not None:
        problem = item.problem
    elif number is not None:
        problem = f"problem {number}" if level is None else f"level {level} problem {number}"
    else:
        problem = f"reference {hashlib.sha256((item.reference or '').encode()).hexdigest()[:8]}"
    try:
        return Labels.model_validate_json(Labels(problem=problem, level=level, extra=extra).model_dump_json())
    except PydanticSerializationError:
        raise BatchError("one of its own keys holds text that is not Unicode, such as half of a \\u pair") from None


def as_text(value: object) -> str:
    """pandas writes 3.0 for 3 in a column that has gaps."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _code(item: Item, source: str | bytes | Path) -> Submission:
    """A path is that of a pair's folder, all of which but the reference is the submission."""
    if not isinstance(source, Path):
        return Submission.of(decode_source(source), item.format, item.other_files, item.entry)
    files = {path: content for path, content in read_folder(source).items() if path != REFERENCE}
    return from_files(files, item.entry)


def _objects(path: Path) -> _Found:
    with path.open("rb") as file, io.TextIOWrapper(file, json.detect_encoding(file.peek(4)), newline="\n") as lines:
        is_first = True
        for number, line in enumerate(lines, 1):
            if is_first and line.lstrip().startswith("["):
                yield from _array(path, "\n" * (number - 1) + line + lines.read())
            elif line.strip():
                is_first = False
                yield f"line-{number}", _object(path, number, line)


def _object(path: Path, number: int, line: str) -> object:
    try:
        check_json(line)
        return _DECODER.decode(line)
    except TooComplex as error:
        raise BatchError(f"Line {number} of {path} {error}. Put one object on each line.") from error
    except ValueError as error:
        raise BatchError(f"Line {number} of {path} is not JSON: {error}. Put one object on each line.") from error


def _array(path: Path, text: str) -> _Found:
    """The limits on JSON hold for each item, and not for the array."""
    try:
        items = _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        raise BatchError(f"{path} starts as a JSON array, and is not one: {error}") from error
    for number, fields in enumerate(items, 1):
        try:
            check_json(json.dumps(fields))
        except (TooComplex, RecursionError) as error:
            raise BatchError(f"Item {number} of {path} {error}.") from error
        yield f"item-{number}", fields


def _pairs(folder: Path) -> _Found:
    for pair in sorted({file.parent for each in SubmissionFormat for file in folder.glob(f"*/{each.main_file}")}):
        yield pair.name, {"reference": read_text(pair / REFERENCE), "source": pair}


def _kernels(folder: Path) -> dict[Path, re.Match[str]]:
    return {file: found for file in sorted(folder.iterdir()) if (found := _KERNEL.fullmatch(file.name))}


def _run_folder(folder: Path, references: Path | None) -> _Found:
    if references is None:
        raise BatchError("A KernelBench run folder holds no references. Give a checkout with --references.")
    reference_of = cache(partial(_reference, references))
    for file, found in _kernels(folder).items():
        numbers = dict(zip(("level", "problem_id", "sample_id"), map(int, found.groups()), strict=True))
        if not (reference := reference_of(numbers["level"], numbers["problem_id"])):
            raise BatchError(
                f"{references} has no level{found[1]}/{found[2]}_*.py, and no imported level{found[1]}_{found[2]}_*/, "
                f"which {file.name} needs."
            )
        yield file.name.removesuffix("_kernel.py"), {**reference, "source": _read(file), **numbers}


def _reference(references: Path, level: int, number: int) -> dict[str, Any]:
    """An item's fields, from a checkout or from the folders that `problem import` has made of one."""
    for imported in references.glob(f"level{level}_{number}_*/{MANIFEST}"):
        problem = load_problem(imported)
        return {
            "reference": problem.reference,
            "manifest": problem.manifest.model_copy(update={"torch_compile": False}),
        }
    pattern = f"level{level}/{number}_*.py"
    for file in (*references.glob(f"KernelBench/{pattern}"), *references.glob(pattern)):
        return {"reference": read_text(file)}
    return {}


def _read(file: Path) -> bytes:
    with file.open("rb") as opened:
        return opened.read(MAX_SOURCE_BYTES + 1)
