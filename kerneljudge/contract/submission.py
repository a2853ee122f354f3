"""What a submission must be before any of it is run."""

import codecs
import io
import tokenize
from enum import StrEnum
from typing import Self

from pydantic import model_validator

from kerneljudge.contract.base import Frozen

MAIN_FILE = "submission.py"
MAX_SOURCE_BYTES = 1 << 20
_MAX_ENTRY_LENGTH = 100
_FOR_HOST_NAMES = ("idna", "punycode")  # Python would take them, and decodes them in quadratic time


class Mode(StrEnum):
    RANKED = "ranked"
    TEST = "test"  # checks without timing
    PROFILE = "profile"  # checks, and lists the time of each kernel
    SCRATCH = "scratch"  # checks and times without the hidden cases, and is never ranked


class UnusableSubmission(ValueError):
    """The upload cannot be a submission. The message says why, in words for the contestant."""


class SubmissionFormat(StrEnum):
    PYTHON = "python"  # one Python file


class Submission(Frozen):
    """What is judged. Its files are text, and its format is settled, before it enters the engine."""

    files: dict[str, str]  # by name
    format: SubmissionFormat
    entry: str | None = None  # the class or function to call, if it is not the default one

    @classmethod
    def from_upload(cls, upload: bytes | str, entry: str | None = None) -> Self:
        """Raises `UnusableSubmission`."""
        source = decode_source(upload)
        if entry is not None:
            check_entry(entry)
        return cls(files={MAIN_FILE: source}, format=SubmissionFormat.PYTHON, entry=entry)

    @property
    def source(self) -> str:
        """The text of the file that holds the entry. A result's line numbers refer to it."""
        return self.files[MAIN_FILE]

    @model_validator(mode="after")
    def _fits_its_format(self) -> Self:
        if list(self.files) != [MAIN_FILE]:
            raise ValueError(f"a Python submission is one file, named {MAIN_FILE}")
        if self.entry is not None:
            check_entry(self.entry)
        return self


def decode_source(upload: bytes | str) -> str:
    """The text of a file, with every line ending in a line feed. Text that is already decoded is only checked."""
    size = len(upload.encode(errors="surrogatepass") if isinstance(upload, str) else upload)
    if size > MAX_SOURCE_BYTES:
        raise UnusableSubmission(f"The file is larger than the limit of {MAX_SOURCE_BYTES >> 20} MiB.")
    try:
        text = upload.removeprefix("\ufeff") if isinstance(upload, str) else upload.decode(_encoding_of(upload))
        _refuse_binary(text.encode())  # this also refuses lone surrogates, which no database stores
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise UnusableSubmission(
            f"The file is not UTF-8 text{_first_odd_line(upload)}. Save it as UTF-8, or name its encoding in a "
            "`# coding:` comment."
        ) from error
    if not text.strip():
        raise UnusableSubmission("The file is empty.")
    return io.StringIO(text, newline=None).read()


def _encoding_of(upload: bytes) -> str:
    """The one that the file declares, by a byte order mark or a coding comment, and else UTF-8. Nothing is guessed."""
    if upload.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # as PowerShell's `>` writes
        return "utf-16"
    _refuse_binary(upload)
    encoding = tokenize.detect_encoding(io.BytesIO(upload).readline)[0]
    if codecs.lookup(encoding).name in _FOR_HOST_NAMES:
        raise UnusableSubmission(f"The `# coding:` comment names {encoding}, which is not for files. Use UTF-8.")
    return encoding


def _first_odd_line(upload: bytes | str) -> str:
    content = upload.encode(errors="surrogatepass") if isinstance(upload, str) else upload
    for number, line in enumerate(content.splitlines(), 1):
        if line.decode(errors="ignore").encode() != line:
            return f": line {number} has other bytes, as from GBK or Latin-1"
    return ""


def _refuse_binary(content: bytes) -> None:
    if b"\0" in content:
        raise UnusableSubmission("The file is binary (it holds NUL bytes). Upload Python source.")


def check_entry(entry: str) -> str:
    """Returns `entry` if it can name a class or a function."""
    if len(entry) > _MAX_ENTRY_LENGTH or not entry.isidentifier():
        raise UnusableSubmission(
            f"The entry must be the name of a class or function in the file, not {entry[:_MAX_ENTRY_LENGTH]!r}."
        )
    return entry
