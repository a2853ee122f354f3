"""Writes a batch's results as KernelBench's `eval_results.json`, which its analysis script reads."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from kerneljudge.batches.sources import BatchError, Work, as_text
from kerneljudge.contract.batch import ItemResult
from kerneljudge.contract.kernelbench import KernelExecResult


def number_samples(work: Work) -> dict[str, tuple[int, int]]:
    """Each item's problem and sample, by its name. Samples with no `sample_id` count from 0. Raises `BatchError`."""
    counts: Counter[int] = Counter()
    names: dict[tuple[int, int], str] = {}
    for (name, place), labels in zip(work.places.items(), work.labels, strict=True):
        if labels.level != work.labels[0].level:
            raise BatchError(f"{place} is of another level than the first item, and eval_results.json holds only one.")
        problem = _whole(labels.extra.get("problem_id"), "problem_id", place)
        given = labels.extra.get("sample_id")
        sample = counts[problem] if given is None else _whole(given, "sample_id", place)
        counts[problem] += 1
        if names.setdefault((problem, sample), name) != name:
            raise BatchError(f"{place} is the second sample {sample} of problem {problem}.")
    return {name: numbers for numbers, name in names.items()}


def write(path: Path, work: Work, lines: Iterable[ItemResult]) -> None:
    """Of two lines with one name the later counts. A sample that was not judged is left out."""
    numbers = number_samples(work)
    entries = {
        numbers[line.name]: KernelExecResult.of(line.result).model_dump(mode="json", exclude={"result"})
        for line in lines
    }
    problems: defaultdict[int, list[dict[str, Any]]] = defaultdict(list)
    for problem, sample in sorted(entries):
        if (entry := entries.pop((problem, sample)))["compiled"] is not None:
            problems[problem].append({"sample_id": sample, **entry})
    with path.open("w", encoding="utf-8") as file:
        json.dump(problems, file, indent=4)


def _whole(value: object, key: str, place: str) -> int:
    if not (text := as_text(value)).isdecimal() or len(text) > 18:
        raise BatchError(f"For eval_results.json, {place} needs a `{key}` that is a whole number.")
    return int(text)
