"""From what a contestant hands in, which is a file, a folder or a zip archive, to a submission."""

import os
import posixpath
from collections.abc import Iterator, Mapping
from pathlib import Path

from kerneljudge.contract.archives import BadArchive, pack, safe_paths, unzip
from kerneljudge.contract.messages import Message, as_message
from kerneljudge.contract.submission import (
    MAX_SOURCE_BYTES,
    Submission,
    SubmissionFormat,
    UnusableSubmission,
    check_size,
    decode_source,
)

Source = str | bytes | os.PathLike[str]

_PROGRAMS = (".py", ".cu", ".cpp", ".cc", ".cxx")
_SUFFIXES = (
    *(*_PROGRAMS, ".c", ".cuh", ".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".ptx"),
    *(".json", ".toml", ".yaml", ".yml", ".csv", ".txt", ".jinja"),
)
_LITTER = ("__MACOSX", "__pycache__")
_ZIP_START = b"PK\x03\x04"


def read_submission(source: Source, filename: str = "", entry: str | None = None) -> Submission:
    """`source` is a file's text, its bytes, or a path. Raises `UnusableSubmission`, and `OSError` for a path."""
    content, filename = upload_of(source, filename)
    if isinstance(content, bytes) and (content.startswith(_ZIP_START) or filename.lower().endswith(".zip")):
        return from_files(_unzipped(content, filename), entry)
    return Submission.of(decode_source(content), SubmissionFormat.of(filename), entry=entry)


def upload_of(source: Source, filename: str = "") -> tuple[str | bytes, str]:
    """The content and the name of the one file that is sent for `source`. A folder is sent as a zip archive."""
    if not isinstance(source, os.PathLike):
        return source, filename
    path = Path(source)
    name = filename or os.fsencode(os.path.basename(os.path.abspath(path))).decode(errors="replace")
    if path.is_dir():
        return pack(read_folder(path)), f"{name}.zip"
    return _read(path), name


def download_of(submission: Submission) -> bytes:
    """A zip archive that gives the same submission when it is handed in."""
    return pack({path: text.encode() for path, text in submission.saved_files.items()})


def _read(path: Path) -> bytes:
    """Enough to tell that a file is too large."""
    with path.open("rb") as file:
        return file.read(MAX_SOURCE_BYTES + 1)


def read_folder(folder: Path) -> dict[str, bytes]:
    files = {}
    for path in _walk(folder):
        name = os.fsencode(path.relative_to(folder).as_posix()).decode(errors="replace")
        if _is_part(name) and path.is_file():
            files[name] = _read(path)
            check_size([len(content) for content in files.values()])
    return files


def _walk(folder: Path) -> Iterator[Path]:
    """Does not enter hidden folders, caches or virtual environments."""
    for parent, folders, names in os.walk(folder):
        folders[:] = [
            name for name in folders if not _is_litter(name) and not os.path.exists(Path(parent, name, "pyvenv.cfg"))
        ]
        yield from (Path(parent, name) for name in names)


def _is_litter(name: str) -> bool:
    return name in _LITTER or (name.startswith(".") and name not in (".", ".."))


def _is_part(path: str) -> bool:
    return path.lower().endswith(_SUFFIXES) and not any(map(_is_litter, path.replace("\\", "/").split("/")))


def _unzipped(content: bytes, filename: str) -> dict[str, bytes]:
    check_size([len(content)])
    try:
        return safe_paths(unzip(content, filename or "The upload", check_size, _is_part))
    except BadArchive as error:
        raise UnusableSubmission(str(error)) from error


def from_files(files: Mapping[str, bytes], entry: str | None) -> Submission:
    """The files may lie in a folder, as when one has been zipped whole."""
    top = posixpath.commonpath([posixpath.dirname(path) for path in files] or [""])
    files = {path.removeprefix(f"{top}/"): content for path, content in files.items()}
    main = _main_file(list(files))
    texts = {}
    for path, content in files.items():
        try:
            texts[path] = decode_source(content, may_be_empty=path != main)
        except UnusableSubmission as error:
            raise UnusableSubmission(as_message(str(error)).at(path=path[:200])) from error
    source = texts.pop(main)
    return Submission.of(source, SubmissionFormat.of(main), texts, entry)


def _main_file(paths: list[str]) -> str:
    """Python's comes first, since it may load the others. Windows and macOS ignore the case of a name."""
    python = [path for path in paths if path.lower() == SubmissionFormat.PYTHON.main_file]
    named = python or [path for path in paths if path.lower() in {each.main_file for each in SubmissionFormat}]
    if len(named) > 1:
        raise UnusableSubmission(Message("two_main_files", first=named[0], second=named[1]))
    programs = named or [path for path in paths if path.lower().endswith(_PROGRAMS)]
    if len(programs) == 1 and "/" not in programs[0]:
        return programs[0]
    found = ", ".join(repr(path[:100]) for path in sorted(programs)[:5])
    raise UnusableSubmission(Message("no_main_file", found=found) if found else Message("no_source_file"))
