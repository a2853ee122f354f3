"""What a submission must be before any of it is run."""

import codecs
import io
import tokenize
from enum import StrEnum

MAX_SOURCE_BYTES = 1 << 20
_MAX_ENTRY_LENGTH = 100
_FOR_HOST_NAMES = ("idna", "punycode")  # Python would take them, and decodes them in quadratic time


class Mode(StrEnum):
    RANKED = "ranked"
    TEST = "test"  # checks without timing
    PROFILE = "profile"  # checks, and lists the time of each kernel


class UnusableSubmission(ValueError):
    """The upload cannot be a submission. The message says why, in words for the contestant."""


def decode_source(upload: bytes | str) -> str:
    """Reads a file as Python would (UTF-8, or its coding comment), and UTF-16 too, which PowerShell's `>` writes."""
    is_decoded = isinstance(upload, str)
    upload = upload.encode(errors="surrogatepass") if isinstance(upload, str) else upload
    if len(upload) > MAX_SOURCE_BYTES:
        raise UnusableSubmission(f"The file is larger than the limit of {MAX_SOURCE_BYTES >> 20} MiB.")
    try:
        if upload.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            upload, is_decoded = upload.decode("utf-16").encode(), True
        _refuse_binary(upload)
        encoding = "utf-8-sig" if is_decoded else tokenize.detect_encoding(io.BytesIO(upload).readline)[0]
        if codecs.lookup(encoding).name in _FOR_HOST_NAMES:
            raise UnusableSubmission(f"The `# coding:` comment names {encoding}, which is not for files. Use UTF-8.")
        text = io.TextIOWrapper(io.BytesIO(upload), encoding).read()  # also makes every line end in \n
        _refuse_binary(text.encode())  # an escape codec, named in a coding comment, can make NULs and lone surrogates
    except (SyntaxError, UnicodeError, LookupError) as error:
        lines = upload.splitlines()
        odd = (number for number, line in enumerate(lines, 1) if line.decode(errors="ignore").encode() != line)
        where = f": line {number} has other bytes, as from GBK or Latin-1" if (number := next(odd, None)) else ""
        raise UnusableSubmission(
            f"The file is not UTF-8 text{where}. Save it as UTF-8, or name its encoding in a `# coding:` comment."
        ) from error
    if not text.strip():
        raise UnusableSubmission("The file is empty.")
    return text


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
