"""Problems on disk: a bundled slug, a problem folder, a zip archive of one, or a bare reference file."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter

from kerneljudge.contract.archives import MAX_PACKAGE_BYTES, read_archive
from kerneljudge.contract.files import MANIFEST, is_part, package_files, parse_package, to_slug
from kerneljudge.contract.package import Package, ProblemError
from kerneljudge.contract.pictures import is_picture, named_in, read_pictures
from kerneljudge.contract.problem import Problem, bare_problem
from kerneljudge.contract.signature import Signature
from kerneljudge.contract.submission import MAX_SOURCE_BYTES, UnusableSubmission, decode_source

_PACKAGE = Path(__file__).resolve().parents[1]


def bundled_folder() -> Path:
    """Where the bundled problems are: inside the package when installed, beside it in a checkout."""
    installed = _PACKAGE / "problems"
    return installed if installed.is_dir() else _PACKAGE.parent / "problems"


def bundled_problems() -> list[Problem]:
    return [package.problem for package in bundled_packages()]


def bundled_packages() -> list[Package]:
    return [_read_folder(folder) for folder in _bundled().values()]


def signatures_file() -> Path:
    return bundled_folder() / "signatures.json"


def known_signature(version: str) -> Signature | None:
    """That of the bundled problem with this `Problem.version`. It is stored, so that showing it runs no code."""
    return _bundled_signatures().get(version)


@cache
def _bundled_signatures() -> dict[str, Signature]:
    return TypeAdapter(dict[str, Signature]).validate_json(signatures_file().read_bytes())


def load_problem(problem: str | os.PathLike[str]) -> Problem:
    """A string that is a bundled slug means that problem; write `./softmax` for a folder of the same name."""
    return load_package(problem).problem


def load_package(problem: str | os.PathLike[str]) -> Package:
    """As `load_problem`, with the solutions."""
    bundled = _bundled()
    path = bundled.get(problem, Path(problem)) if isinstance(problem, str) else Path(problem)
    if os.path.isdir(path):
        return _read_folder(path)
    if not os.path.isfile(path):
        raise ProblemError(
            f"There is no problem {os.fspath(problem)!r}. "
            f"Give a problem folder, a reference file, or one of: {', '.join(bundled)}."
        )
    if path.name.lower() == MANIFEST:
        return _read_folder(path.parent)
    if path.suffix.lower() == ".zip":
        return read_archive(_read(path, MAX_PACKAGE_BYTES), path.name)
    return Package(problem=bare_problem(to_slug(path.stem), read_text(path)))


def save_package(package: Package, folder: Path) -> None:
    write_files(package_files(package), folder)


def write_files(files: Mapping[str, bytes], folder: Path) -> None:
    """Raises `ProblemError` rather than replace anything."""
    try:
        if folder.exists() and any(folder.iterdir()):
            raise ProblemError(f"{folder} already exists. Remove it, or choose another place.")
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
    except OSError as error:
        raise ProblemError(f"Cannot write {error.filename}: {error.strerror}.") from error


def read_text(path: Path) -> str:
    try:
        return decode_source(_read(path, MAX_SOURCE_BYTES))
    except UnusableSubmission as error:
        raise ProblemError(f"{path}: {error}") from error


def _bundled() -> dict[str, Path]:
    return {path.parent.name: path.parent for path in sorted(bundled_folder().glob(f"*/{MANIFEST}"))}


def _read_folder(folder: Path) -> Package:
    paths = list(folder.glob("*"))
    paths += [path for each in paths if each.name.lower() in ("starters", "submissions") for path in each.glob("**/*")]
    named = {path.relative_to(folder).as_posix(): path for path in (*paths, *folder.glob("*/*"))}
    files = {name: _read(path, MAX_SOURCE_BYTES) for name, path in named.items() if is_part(name)}
    package = parse_package(to_slug(folder.resolve().name), files)
    # Only those that the statement names are read, since a folder may hold a whole data set of images.
    shown = named_in(package.problem.statements, filter(is_picture, named))
    pictures = {name: _read(named[name], MAX_SOURCE_BYTES) for name in shown}
    return package.model_copy(update={"pictures": read_pictures(pictures, package.problem.statements)})


def _read(path: Path, limit: int) -> bytes:
    """Enough to tell that a file is too large."""
    try:
        with path.open("rb") as file:
            return file.read(limit + 1)
    except OSError as error:
        raise ProblemError(f"Cannot read {path}: {error.strerror}.") from error
