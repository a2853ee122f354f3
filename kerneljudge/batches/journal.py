"""A batch's results file, in JSON Lines. It only grows, and of two lines with one name the later counts."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from pydantic import ValidationError

from kerneljudge.batches.sources import BatchError, Labels, Work
from kerneljudge.batches.spool import Lazy
from kerneljudge.batches.summary import Sample, Summary, summarise
from kerneljudge.contract.batch import Item, ItemOutcome, ItemResult


class ResultLine(Labels, ItemResult):
    """Files of release 0.1.0 have no labels."""

    @property
    def sample(self) -> Sample:
        result = self.result
        problem = self.problem or (f"reference {result.problem_version[:8]}" if result.problem == "inline" else None)
        return Sample(problem or result.problem, self.level, ItemOutcome.of(self))


class Journal:
    def __init__(self, path: Path, work: Work) -> None:
        """Reads what an earlier run left. An item that has changed since is judged again."""
        self._path = path
        self._work = work
        self._positions = {name: at for at, name in enumerate(work.places)}
        self._judged = {item.name: item.digest for item in work.items}
        self._samples: dict[str, Sample] = {}
        self._held: set[str | None] = set()  # the submissions of the results with held times
        try:
            self._resume()
        except OSError as error:
            raise BatchError(f"Cannot use {path}: {error.strerror}.") from error
        for line in work.refused:
            self.add(line)

    @property
    def total(self) -> int:
        return len(self._positions)

    @property
    def done(self) -> int:
        return len(self._samples)

    @property
    def remaining(self) -> Sequence[Item]:
        """Those that have no result, or one whose time was disturbed."""
        settled = {name for name, sample in self._samples.items() if not sample.outcome.is_disturbed}
        return Lazy(self._work.items.__getitem__, [at for at, name in enumerate(self._judged) if name not in settled])

    def has_result(self, name: str) -> bool:
        return name in self._samples

    @property
    def has_held_times(self) -> bool:
        """Cleared ones count too, since an organizer can change a decision."""
        return bool(self._held)

    @property
    def score(self) -> Summary:
        return summarise(self._samples.values())

    def add(self, line: ItemResult) -> None:
        """It goes to the item's copies too. A second line is kept only if it changes the score, as a review does."""
        for name in (line.name, *self._work.copies.get(line.name, ())):
            if name not in self._samples or self._samples[name].outcome != ItemOutcome.of(line):
                self._write(name, line)

    def note_review(self, line: ItemResult) -> None:
        """Takes a held result that was read again, unless it is of an item that has since been changed or removed."""
        if line.submission_id in self._held:
            self.add(line)

    def _write(self, name: str, line: ItemResult) -> None:
        labels = self._work.labels[self._positions[name]]
        own = ResultLine(**dict(line) | dict(labels) | {"name": name, "digest": self._work.digests.get(name)})
        with self._path.open("a", encoding="utf-8") as file:
            print(own.model_dump_json(exclude={"cursor"}), file=file)
        self._note(own)

    def _note(self, line: ResultLine) -> None:
        self._samples[line.name] = line.sample
        if line.result.held:
            self._held.add(line.submission_id)

    def _resume(self) -> None:
        """A result that is still good is written again where its labels have changed, and for its new copies."""
        work = self._work
        offsets: dict[str, int] = {}
        with self._path.open("a+b") as file:
            for offset, line in _lines(self._path, file):
                self._samples.pop(line.name, None)
                offsets.pop(line.name, None)
                if line.name in self._positions and work.digests.get(line.name) == line.digest:
                    offsets[line.name] = offset
                    labels = work.labels[self._positions[line.name]]
                    if labels == Labels(problem=line.problem, level=line.level, extra=line.extra):
                        self._note(line)
            for first in self._judged:
                alike = (first, *work.copies.get(first, ()))
                known = next((offsets[name] for name in alike if name in offsets), None)
                for name in alike if known is not None else ():
                    if name not in self._samples:
                        file.seek(offsets.get(name, known or 0))
                        self._write(name, ResultLine.model_validate_json(file.readline()))


def read_samples(path: Path) -> dict[str, Sample]:
    """By the items' names. Raises `BatchError`."""
    try:
        samples = {line.name: line.sample for line in read_lines(path)}
    except OSError as error:
        raise BatchError(f"Cannot read {path}: {error.strerror}.") from error
    if not samples:
        raise BatchError(f"{path} holds no result.")
    return samples


def read_lines(path: Path) -> Iterator[ResultLine]:
    """All of them, in the order in which they were written."""
    with path.open("rb") as file:
        yield from (line for _, line in _lines(path, file))


def _lines(path: Path, file: BinaryIO) -> Iterator[tuple[int, ResultLine]]:
    """Each with its offset. A last line that was cut short is left out, and removed if the file is writable."""
    offset = file.seek(0)
    for number, text in enumerate(file, 1):
        if not text.endswith(b"\n") and text.startswith(b'{"name":"'[: len(text)]) and b'"source":' not in text:
            if file.writable():
                file.truncate(file.seek(0, os.SEEK_END) - len(text))
            return
        if text.strip():
            try:
                yield offset, ResultLine.model_validate_json(text)
            except ValidationError:
                raise BatchError(f"Line {number} of {path} is not a result. Give another file.") from None
        offset += len(text)
