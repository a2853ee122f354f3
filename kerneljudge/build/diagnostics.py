"""From a compiler's complaint about a generated file to the line of the file that was uploaded."""

import posixpath
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import NamedTuple

from kerneljudge.contract import Diagnostic

_WINDOW = 4  # how many neighbours on each side of a line are compared
_LONG_LINE = 20  # this many matching characters are enough to believe a place
_MAX_CANDIDATES = 100
_MAX_REPEATS = 8  # a line that occurs more often says little about where a source lies
_MAX_ERRORS = 20
# nvcc writes `cuda.cu(12): error: ...`, and GCC and Clang write `main.cpp:12:5: error: ...`.
_ERROR = re.compile(r"(?:^|\s)(?:catastrophic |fatal )?(?:error|fatal)(?: #[\w-]+)?\s*: (?P<text>.*)")
_PLACE = re.compile(r"(?P<file>[\w.+/-]{1,300})(?:\((?P<nvcc>\d{1,9})\)|:(?P<gcc>\d{1,9})[:,])")
_BINDING = re.compile(r'm\.def\("(?P<name>\w+)", (?:torch::wrap_pybind_function\()?(?P=name)\b')


def error_report(log: str) -> list[str]:
    """The first error's line, then the lines that belong to it: GCC traces it before, and both compilers after."""
    lines = log.splitlines()
    starts = [at for at, line in enumerate(lines) if _ERROR.search(line[:1000]) or "warning" in line]
    at = next((at for at in starts if _ERROR.search(lines[at][:1000])), None)
    if at is None or "ld returned" in lines[at]:
        return []
    before = max((start + 1 for start in starts if start < at), default=0)
    after = min((start for start in starts if start > at), default=len(lines))
    return [lines[at], *lines[before:at], *lines[at + 1 : after]]


def first_error(log: str, files: Mapping[str, str], places: "SourceMap") -> tuple[str, int | None]:
    """The first error in a build's log, and the line of the upload that it is about, if that can be told."""
    lines = [line[:1000] for line in log.splitlines()]
    at, error = next(((at, found) for at, line in enumerate(lines) if (found := _ERROR.search(line))), (0, None))
    if error is None or "ld returned" in error["text"]:
        return next((line for line in lines if re.search(r"\bld\b", line)), lines[0] if lines else "no output"), None
    # An error inside a header is traced to the contestant's code in the lines round it: before by GCC, after by nvcc.
    for line in sorted(range(len(lines)), key=lambda index: abs(index - at)):
        for place in _PLACE.finditer(lines[line]):
            if (file := posixpath.normpath(place["file"])) in files and (line == at or "warning" not in lines[line]):
                return _explain(error["text"], files[file], int(place["nvcc"] or place["gcc"]), places)
    return error["text"], None


def placed_errors(log: str, files: Mapping[str, str], places: "SourceMap") -> list[Diagnostic]:
    """The errors that name a line of the contestant's own code."""
    errors = list(dict.fromkeys(line[:1000] for line in log.splitlines() if _ERROR.search(line[:1000])))
    placed = (first_error(error, files, places) for error in errors[:_MAX_ERRORS])
    return [Diagnostic(line=line, message=text) for text, line in dict.fromkeys(placed) if line]


def _explain(text: str, generated: str, number: int, places: "SourceMap") -> tuple[str, int | None]:
    lines = generated.split("\n")
    number = min(max(number, 1), len(lines))
    binding = _BINDING.match(lines[number - 1])
    if binding is None or binding[0] in places.upload:
        return text, places.locate(generated, number)
    listing = re.compile(rf"""['"]{binding["name"]}['"]""")
    listed = [at for at, line in enumerate(places.upload.split("\n"), 1) if listing.search(line)]
    advice = f"{text} (each name in `functions` must be declared once in `cpp_sources`)"
    return advice, listed[-1] if listed else None


class SourceMap:
    """Finds which line of an upload became a line of a generated file, in time linear in their sizes.

    It goes by the lines' text, since sources are indented, joined and filled in by f-strings.
    """

    def __init__(self, upload: str) -> None:
        self.upload = upload
        self._text = _plain(upload)
        self._lines = self._text.split("\n")
        self._ends = list(accumulate(len(line) + 1 for line in self._lines))
        self._places: defaultdict[str, list[int]] = defaultdict(list)
        for at, line in enumerate(self._lines):
            self._places[line].append(at)
        # The stretches between triple quotes are numbered, and each source that the file holds is usually one of them.
        self._stretches = list(accumulate(int('"""' in line or "'''" in line) for line in self._lines))
        self._alignments: dict[str, _Alignment] = {}

    def locate(self, generated: str, number: int) -> int | None:
        """The line that matches best, with its neighbours. Among equals, the one whose whole source matches best."""
        whole = self.upload.find(generated)
        if whole >= 0 and self.upload.find(generated, whole + 1) < 0:  # as one of the submission's own files is
            return self.upload.count("\n", 0, whole) + number
        if generated not in self._alignments:
            self._alignments[generated] = self._align(_plain(generated).split("\n"))
        lines, votes, strays = self._alignments[generated]
        index = number - 1
        shifts = range(max(-_WINDOW, -index), min(_WINDOW + 1, len(lines) - index))
        wanted = {shift: lines[index + shift] for shift in shifts if lines[index + shift]}
        inside = range(len(self._lines))

        def likeness(at: int) -> int:
            found = [
                shift for shift, text in wanted.items() if at + shift in inside and text in self._lines[at + shift]
            ]
            return sum(min(len(wanted[shift]), _LONG_LINE) * (3 if shift == 0 else 1) for shift in found)

        candidates = {at - shift for shift, text in wanted.items() for at in self._holding(text)}
        candidates |= {index + offset for offset, _ in votes.most_common(_MAX_CANDIDATES)}
        best = max(
            sorted(at for at in candidates if at in inside),
            key=lambda at: (likeness(at), votes[at - index], -strays[self._stretches[at]]),
            default=None,
        )
        return best + 1 if best is not None and likeness(best) >= _LONG_LINE else None

    def _align(self, generated: list[str]) -> "_Alignment":
        votes: Counter[int] = Counter()
        for index, line in enumerate(generated):
            places = self._places.get(line, ())
            if line and len(places) <= _MAX_REPEATS:
                votes.update(at - index for at in places)
        known = {"", *generated}
        strays = Counter(self._stretches[at] for at, line in enumerate(self._lines) if line not in known)
        return _Alignment(generated, votes, strays)

    def _holding(self, text: str) -> Iterator[int]:
        """The first of the upload's lines that hold the text."""
        start = 0
        for _ in range(_MAX_CANDIDATES):
            if (found := self._text.find(text, start)) < 0:
                return
            at = bisect_right(self._ends, found)
            yield at
            start = self._ends[at]


class _Alignment(NamedTuple):
    lines: list[str]  # of the generated file
    votes: Counter[int]  # for each offset, how many of those lines occur in the upload that much further on
    strays: Counter[int]  # for each stretch of the upload, how many of its lines the generated file lacks


def _plain(text: str) -> str:
    """Without what a Python string would have spelled another way: spaces, backslashes and doubled braces."""
    return re.sub(r"([{}])\1+", r"\1", re.sub(r"(?:[^\S\n]|\\)+", "", text))
