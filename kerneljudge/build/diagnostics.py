"""From a compiler's complaint about a generated file to the line of the file that was uploaded."""

import re
from collections.abc import Mapping, Sequence

from kerneljudge.contract import Diagnostic

_WINDOW = 4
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


def first_error(log: str, files: Mapping[str, str], upload: str) -> tuple[str, int | None]:
    """The first error in a build's log, and the line of the upload that it is about, if that can be told."""
    lines = [line[:1000] for line in log.splitlines()]
    at, error = next(((at, found) for at, line in enumerate(lines) if (found := _ERROR.search(line))), (0, None))
    if error is None or "ld returned" in error["text"]:
        return next((line for line in lines if re.search(r"\bld\b", line)), lines[0] if lines else "no output"), None
    # An error inside a header is traced to the contestant's code in the lines round it: before by GCC, after by nvcc.
    for line in sorted(range(len(lines)), key=lambda index: abs(index - at)):
        for place in _PLACE.finditer(lines[line]):
            if place["file"] in files and (line == at or "warning" not in lines[line]):
                generated, number = files[place["file"]].split("\n"), int(place["nvcc"] or place["gcc"])
                return _explain(error["text"], generated, min(max(number, 1), len(generated)), upload)
    return error["text"], None


def placed_errors(log: str, files: Mapping[str, str], upload: str) -> list[Diagnostic]:
    """The errors that name a line of the contestant's own code."""
    errors = list(dict.fromkeys(line[:1000] for line in log.splitlines() if _ERROR.search(line[:1000])))
    placed = (first_error(error, files, upload) for error in errors[:_MAX_ERRORS])
    return [Diagnostic(line=line, message=text) for text, line in dict.fromkeys(placed) if line]


def _explain(text: str, generated: Sequence[str], number: int, upload: str) -> tuple[str, int | None]:
    binding = _BINDING.match(generated[number - 1])
    if binding is None or binding[0] in upload:
        return text, locate(generated, number, upload)
    listing = re.compile(rf"""['"]{binding["name"]}['"]""")
    listed = [at for at, line in enumerate(upload.split("\n"), 1) if listing.search(line)]
    advice = f"{text} (each name in `functions` must be declared once in `cpp_sources`)"
    return advice, listed[-1] if listed else None


def locate(generated: Sequence[str], number: int, upload: str) -> int | None:
    """Which line of `upload` became line `number` of `generated`.

    By the line's text and its neighbours', since sources are indented, joined and filled in by f-strings.
    """
    uploaded = [_plain(line) for line in upload.split("\n")]
    shifts = range(max(-_WINDOW, 1 - number), min(_WINDOW, len(generated) - number) + 1)
    wanted = {shift: text for shift in shifts if (text := _plain(generated[number - 1 + shift]))}

    def score(at: int) -> int:
        found = [
            shift for shift, text in wanted.items() if 0 <= at + shift < len(uploaded) and text in uploaded[at + shift]
        ]
        return sum(min(len(wanted[shift]), 20) * (3 if shift == 0 else 1) for shift in found)

    best = max(range(len(uploaded)), key=score)
    return best + 1 if score(best) >= 20 else None


def _plain(line: str) -> str:
    """Without what a Python string would have spelled another way: spaces, backslashes and doubled braces."""
    return re.sub(r"([{}])\1+", r"\1", re.sub(r"[\s\\]", "", line))
