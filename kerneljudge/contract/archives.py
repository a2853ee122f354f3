"""Zip archives, and a problem as one or as an uploaded folder. All are read in memory, and never unpacked."""

import io
import re
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager

from kerneljudge.contract.files import MANIFEST, is_part, parse_package, to_slug
from kerneljudge.contract.messages import Message
from kerneljudge.contract.package import Package, ProblemError
from kerneljudge.contract.phrases import Phrase
from kerneljudge.contract.submission import MAX_SOURCE_BYTES

MAX_PACKAGE_BYTES, MAX_PACKAGE_FILES = 8 << 20, 1000  # packed, and unpacked too
_TOO_LARGE = f"The problem is larger than the limit of {MAX_PACKAGE_BYTES >> 20} MiB or {MAX_PACKAGE_FILES:,} files."
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError, OverflowError)


class BadArchive(Exception):
    """The message says what is wrong with it."""


def pack(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return buffer.getvalue()


def unzip(
    content: bytes,
    name: str,
    check_size: Callable[[list[int]], None],
    is_wanted: Callable[[str], bool] = lambda _: True,
) -> list[tuple[str, bytes]]:
    """The wanted files, by their paths as given. `check_size` sees their sizes before any is read."""
    with _reporting_damage(name):
        archive = zipfile.ZipFile(io.BytesIO(content))
    files = [member for member in archive.infolist() if not member.filename.endswith(("/", "\\"))]
    members = [member for member in files if is_wanted(member.filename)]
    check_size([member.file_size for member in members])
    with archive, _reporting_damage(name):
        return [(member.orig_filename, _read_member(archive, member)) for member in members]


def safe_paths(files: Iterable[tuple[str, bytes]]) -> dict[str, bytes]:
    tree: dict[str, bytes] = {}
    for given, content in files:
        path = given.replace("\\", "/").removeprefix("./")  # as Windows PowerShell, and `tar -a`, write them
        if re.match("[A-Za-z]:", path) or {"", ".", ".."} & set(path.split("/")):
            raise BadArchive(Message("path_outside", path=given[:200]))
        if path in tree:
            raise BadArchive(Message("path_twice", path=given[:200]))
        tree[path] = content
    return tree


def read_archive(content: bytes, name: str, slug: str | None = None) -> Package:
    """The slug defaults to the name of the folder in the archive, and else to the archive's `name`."""
    _check_size([len(content)])
    try:
        files = unzip(content, name, _check_size)
    except BadArchive as error:
        raise ProblemError(str(error)) from error
    return read_tree(files, re.sub(r"(?i)\.zip$", "", name), slug)


def read_tree(files: Iterable[tuple[str, bytes]], name: str, slug: str | None = None) -> Package:
    """The problem may lie in a folder, as when one has been zipped whole."""
    try:
        tree = safe_paths(files)
    except BadArchive as error:
        raise ProblemError(str(error)) from error
    _check_size([len(content) for content in tree.values()])
    roots = [path[: -len(MANIFEST)] for path in tree if path.rpartition("/")[2].lower() == MANIFEST]
    if len(roots) > 1:
        raise ProblemError(
            Phrase(
                "There are {count} files named {name}. Publish one problem at a time.", count=len(roots), name=MANIFEST
            )
        )
    root = roots[0] if roots else ""
    parts = {path.removeprefix(root): content for path, content in tree.items() if path.startswith(root)}
    # Only the names of files that are read are kept. macOS keeps a folder's icon in one named "Icon\r".
    if odd := next((path for path in filter(is_part, parts) if not path.isprintable()), None):
        raise ProblemError(
            Phrase("The path {path!r} is not safe: it holds a character that cannot be shown.", path=odd[:200])
        )
    folder = root.rstrip("/").rpartition("/")[2]
    return parse_package(slug or to_slug(folder or name), parts)


def _check_size(sizes: list[int]) -> None:
    if len(sizes) > MAX_PACKAGE_FILES or sum(sizes) > MAX_PACKAGE_BYTES:
        raise ProblemError(_TOO_LARGE)


@contextmanager
def _reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGED as error:
        raise BadArchive(Message("bad_archive", name=name[:100], error=str(error)[:200])) from error


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if stat.S_ISLNK(member.external_attr >> 16):
        raise BadArchive(Message("path_is_link", path=member.filename[:200]))
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # the others are unpacked with no bound
        raise BadArchive(Message("bad_compression", path=member.filename[:200]))
    with archive.open(member) as file:
        return file.read(MAX_SOURCE_BYTES + 1)
