"""What a submission must be before any of it is run."""

import codecs
import io
import re
import tokenize
from collections import Counter
from collections.abc import Mapping, Sequence
from enum import StrEnum
from itertools import takewhile
from typing import Self

from kerneljudge.contract.base import Frozen
from kerneljudge.contract.messages import Message

MAIN_FILE = "submission.py"
MAX_SOURCE_BYTES = 1 << 20  # of a file, of a zip archive, and of all of a submission's files together
MAX_FILES = 200
_MAX_PATH_BYTES = 200
_CODING = re.compile(r"\A((?:.*\n)??[ \t]*#.*?coding[:=][ \t]*)(?!utf-?8)[-\w.]+", re.IGNORECASE)
_MAX_ENTRY_LENGTH = 100
_FOR_HOST_NAMES = ("idna", "punycode")  # Python would take them, and decodes them in quadratic time


class Mode(StrEnum):
    RANKED = "ranked"
    TEST = "test"  # checks without timing
    PROFILE = "profile"  # checks, and lists the time of each kernel
    SCRATCH = "scratch"  # checks and times without the hidden cases, and is never ranked
    SANITIZE = "sanitize"  # checks without the hidden cases, and then under compute-sanitizer


class UnusableSubmission(ValueError):
    """The upload cannot be a submission. The message says why, in words for the contestant."""


class SubmissionTooLarge(UnusableSubmission):
    pass


class SubmissionFormat(StrEnum):
    """Of the main file."""

    PYTHON = "python"
    CUDA = "cuda"  # a bare function that takes pointers
    CPP = "cpp"  # the same for the CPU

    @classmethod
    def of(cls, filename: str) -> "SubmissionFormat":
        """Goes by the name's ending. Any that is not known is taken for Python."""
        if filename.lower().endswith(".cu"):
            return cls.CUDA
        return cls.CPP if filename.lower().endswith((".cpp", ".cc", ".cxx")) else cls.PYTHON

    @property
    def suffix(self) -> str:
        return {"python": ".py", "cuda": ".cu", "cpp": ".cpp"}[self.value]

    @property
    def main_file(self) -> str:
        return f"submission{self.suffix}"


class Submission(Frozen):
    """What is judged. Its files are text, and its format is settled, before it enters the engine.

    Within the engine a place in it is one number, a line of `text`. A result has the file and the line instead.
    """

    source: str  # of the main file
    format: SubmissionFormat = SubmissionFormat.PYTHON
    other_files: dict[str, str] = {}  # by their paths from the main file's folder
    entry: str | None = None  # the class or function to call, if it is not the default one

    @classmethod
    def from_upload(cls, upload: bytes | str, entry: str | None = None) -> Self:
        """Of one Python file. Raises `UnusableSubmission`."""
        return cls.of(decode_source(upload), SubmissionFormat.PYTHON, entry=entry)

    @classmethod
    def of(
        cls, source: str, format: SubmissionFormat, other_files: Mapping[str, str] = {}, entry: str | None = None
    ) -> Self:
        """Takes texts from `decode_source`. Raises `UnusableSubmission`."""
        check_size([len(text.encode()) for text in (source, *other_files.values())])
        _check_paths([format.main_file, *other_files])
        if entry is not None:
            check_entry(entry)
        return cls(source=source, format=format, other_files=dict(sorted(other_files.items())), entry=entry)

    @property
    def files(self) -> dict[str, str]:
        """By path, with the main file first."""
        return {self.format.main_file: self.source, **self.other_files}

    @property
    def saved_files(self) -> dict[str, str]:
        """As they are written out, in UTF-8."""
        return {path: declaring_utf8(text) for path, text in self.files.items()}

    @property
    def text(self) -> str:
        """All its files, one after another."""
        return "\n".join(self.files.values())

    def line_in_text(self, path: str, line: int) -> int:
        earlier = takewhile(lambda name: name != path, files := self.files)
        return line + sum(files[name].count("\n") + 1 for name in earlier)

    def place(self, line: int) -> tuple[str | None, int]:
        """The file and its line, for a line of `text`. The file is None if there is only one."""
        if not self.other_files:
            return None, line
        *earlier, last = files = self.files
        for path in earlier:
            if line <= (count := files[path].count("\n") + 1):
                return path, line
            line -= count
        return last, line


def check_size(sizes: Sequence[int]) -> None:
    """Takes the bytes of each of a submission's files."""
    if len(sizes) > MAX_FILES:
        raise SubmissionTooLarge(Message("too_many_files", limit=MAX_FILES))
    if sum(sizes) > MAX_SOURCE_BYTES:
        code = "file_too_large" if len(sizes) == 1 else "files_too_large"
        raise SubmissionTooLarge(Message(code, limit_mib=MAX_SOURCE_BYTES >> 20))


def is_plain_path(path: str) -> bool:
    """Whether a file can be written under this name, and then lies inside the folder that it is written to."""
    is_inside = not {"", ".", ".."} & set(path.split("/")) and "\\" not in path
    return is_inside and path.isprintable() and len(path.encode()) <= _MAX_PATH_BYTES


def _check_paths(paths: Sequence[str]) -> None:
    for path in paths:
        if not is_plain_path(path):
            raise UnusableSubmission(Message("bad_path", path=path[:_MAX_PATH_BYTES], limit=_MAX_PATH_BYTES))
    folders = {path[:at] for path in paths for at, letter in enumerate(path) if letter == "/"}
    for path, count in Counter(paths).items():
        if count > 1 or path in folders:
            raise UnusableSubmission(Message("path_twice", path=path))


def declaring_utf8(text: str) -> str:
    """A decoded text's coding comment no longer describes it, once it is saved."""
    return _CODING.sub(r"\1utf-8", text)


def decode_source(upload: bytes | str, *, may_be_empty: bool = False) -> str:
    """The text of a file, with every line ending in a line feed. Text that is already decoded is only checked."""
    check_size([len(upload.encode(errors="surrogatepass") if isinstance(upload, str) else upload)])
    try:
        text = upload.removeprefix("\ufeff") if isinstance(upload, str) else upload.decode(_encoding_of(upload))
        _refuse_binary(text.encode())  # this also refuses lone surrogates, which no database stores
    except (SyntaxError, UnicodeError, LookupError) as error:
        line = _first_odd_line(upload)
        raise UnusableSubmission(Message("line_not_utf8", line=line) if line else Message("not_utf8")) from error
    if not (text.strip() or may_be_empty):
        raise UnusableSubmission(Message("empty_file"))
    return io.StringIO(text, newline=None).read()


def _encoding_of(upload: bytes) -> str:
    """The one that the file declares, by a byte order mark or a coding comment, and else UTF-8. Nothing is guessed."""
    if upload.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # as PowerShell's `>` writes
        return "utf-16"
    _refuse_binary(upload)
    encoding = tokenize.detect_encoding(io.BytesIO(upload).readline)[0]
    if codecs.lookup(encoding).name in _FOR_HOST_NAMES:
        raise UnusableSubmission(Message("bad_encoding", encoding=encoding))
    return encoding


def _first_odd_line(upload: bytes | str) -> int | None:
    content = upload.encode(errors="surrogatepass") if isinstance(upload, str) else upload
    for number, line in enumerate(content.splitlines(), 1):
        if line.decode(errors="ignore").encode() != line:
            return number
    return None


def _refuse_binary(content: bytes) -> None:
    if b"\0" in content:
        raise UnusableSubmission(Message("binary_file"))


def check_entry(entry: str) -> str:
    """Returns `entry` if it can name a class or a function."""
    if len(entry) > _MAX_ENTRY_LENGTH or not entry.isidentifier():
        raise UnusableSubmission(Message("bad_entry", entry=entry[:_MAX_ENTRY_LENGTH]))
    return entry
