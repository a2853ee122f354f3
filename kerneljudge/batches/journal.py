"""A batch's results file, in JSON Lines. It only grows, and of two lines with one name the later counts."""

import os
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from kerneljudge.batches.sources import BatchError, Work
from kerneljudge.batches.spool import LazyItems
from kerneljudge.contract.batch import Item, ItemOutcome, ItemResult, Score


class Journal:
    def __init__(self, path: Path, work: Work) -> None:
        """Reads what an earlier run left. An item that has changed since is judged again."""
        self._path, self._items = path, work.items
        self._digests: dict[str, str | None] = {item.name: item.digest for item in work.items}
        self._names = list(self._digests)
        self._digests |= {line.name: None for line in work.refused}
        self._outcomes: dict[str, ItemOutcome] = {}
        self._held: set[str | None] = set()  # the submissions of the results with held times
        try:
            self._read()
        except OSError as error:
            raise BatchError(f"Cannot use {path}: {error.strerror}.") from error
        for line in work.refused:
            self.add(line)

    @property
    def total(self) -> int:
        return len(self._digests)

    @property
    def done(self) -> int:
        return len(self._outcomes)

    @property
    def remaining(self) -> Sequence[Item]:
        """Those that have no result, or one whose time was disturbed."""
        settled = {name for name, outcome in self._outcomes.items() if not outcome.is_disturbed}
        return LazyItems(self._items.__getitem__, [at for at, name in enumerate(self._names) if name not in settled])

    @property
    def has_held_times(self) -> bool:
        """Cleared ones count too, since an organizer can change a decision."""
        return bool(self._held)

    @property
    def score(self) -> Score:
        return Score.of(self._outcomes.values())

    def add(self, line: ItemResult) -> None:
        """A second line for an item is kept only if it changes the score, as an organizer's review does."""
        if self._outcomes.get(line.name) != ItemOutcome.of(line):
            with self._path.open("a", encoding="utf-8") as file:
                print(
                    line.model_copy(update={"digest": self._digests[line.name]}).model_dump_json(exclude={"cursor"}),
                    file=file,
                )
            self._note(line)

    def note_review(self, line: ItemResult) -> None:
        """Takes a held result that was read again, unless it is of an item that has since been changed or removed."""
        if line.submission_id in self._held:
            self.add(line)

    def _note(self, line: ItemResult) -> None:
        self._outcomes[line.name] = ItemOutcome.of(line)
        if line.result.held:
            self._held.add(line.submission_id)

    def _read(self) -> None:
        with self._path.open("a+b") as file:
            file.seek(0)
            for number, text in enumerate(file, 1):
                if not text.endswith(b"\n") and text.startswith(b'{"name":"'[: len(text)]) and b'"source":' not in text:
                    file.truncate(file.seek(0, os.SEEK_END) - len(text))  # a write that was cut short
                    return
                if not text.strip():
                    continue
                try:
                    line = ItemResult.model_validate_json(text)
                except ValidationError:
                    raise BatchError(f"Line {number} of {self._path} is not a result. Give another file.") from None
                self._outcomes.pop(line.name, None)
                if self._digests.get(line.name, "") == line.digest:
                    self._note(line)
