"""From the files of a problem's folder to a package, and back. None of their code is run."""

import base64
import re
import tomllib
import unicodedata
import zlib
from collections.abc import Mapping
from pathlib import PurePosixPath

import tomli_w
from pydantic import ValidationError

from kerneljudge.contract.package import Package, ProblemError, Solution
from kerneljudge.contract.parsing import TooComplex, load_toml
from kerneljudge.contract.pictures import is_picture, read_pictures
from kerneljudge.contract.problem import LANGUAGE_TAG, Manifest, Problem
from kerneljudge.contract.result import Verdict
from kerneljudge.contract.submission import UnusableSubmission, declaring_utf8, decode_source

MANIFEST, REFERENCE, STATEMENT = "problem.toml", "reference.py", "statement.md"
_TRANSLATION = re.compile(rf"statement\.({LANGUAGE_TAG})\.md")
_MAX_FAULTS = 100
_FOLDERS = [verdict.value for verdict in Verdict if verdict is not Verdict.JUDGE_ERROR]


def is_part(path: str) -> bool:
    """Whether a file at this place in a problem's folder is read as text. Editors and archivers leave others there."""
    path = path.lower()
    parts = PurePosixPath(path).parts
    is_example = path.endswith(".py") and parts[0] in ("starters", "submissions")
    is_named = path in (MANIFEST, REFERENCE, STATEMENT) or _language_of(path) is not None
    return is_named or (is_example and not any(each[0] == "." for each in parts))


def _language_of(path: str) -> str | None:
    """Returns the tag of a statement's translation, as in statement.zh.md or statement.zh_CN.md."""
    return found[1] if (found := _TRANSLATION.fullmatch(path.lower().replace("_", "-"))) else None


def to_slug(name: str) -> str:
    """A name with letters that a slug cannot hold gets a digest in their place, so that two such names stay apart."""
    slug = re.sub(r"[^A-Za-z0-9_-]+", "_", name := unicodedata.normalize("NFC", name)).strip("_-") or "problem"
    if any(letter.isalnum() and not letter.isascii() for letter in name):
        return f"{slug[:90]}-{zlib.crc32(name.encode(errors='replace')):08x}"
    return slug[:100]


def parse_package(slug: str, files: Mapping[str, bytes]) -> Package:
    """Raises `ProblemError`, with every fault that it finds."""
    faults: list[str] = []
    everything = files
    files = _under_usual_names(files, faults)
    faults += [f"{name} is missing" for name in (MANIFEST, REFERENCE) if name not in files]
    texts, starters, solutions = {}, {}, []
    for path in sorted(files):
        try:
            texts[path] = text = decode_source(files[path], may_be_empty=path.endswith(".md"))
        except UnusableSubmission as error:
            faults.append(f"{path}: {error}")
            continue
        match path.split("/"):
            case ["starters", name]:
                starters[name] = text
            case ["submissions", folder, _, *_] if folder in _FOLDERS:
                solutions.append(Solution(path=path, verdict=Verdict(folder), source=text))
            case ["submissions", *_]:
                faults.append(f"{path} must be in a folder that names its verdict: {', '.join(_FOLDERS)}")
            case ["starters", *_]:
                faults.append(f"{path} must be in starters/ itself")
    manifest = _parse_manifest(texts[MANIFEST], faults) if MANIFEST in texts else None
    if slug != to_slug(slug):
        faults.append(f"the slug must be letters, digits, _ and -, such as {to_slug(slug)}")
    if faults or manifest is None:
        raise ProblemError(f"{slug[:100]!r} is not a valid problem:" + "".join(f"\n  {fault}" for fault in faults))
    statement = texts.get(STATEMENT, "")
    problem = Problem(
        slug=slug,
        manifest=manifest,
        reference=texts[REFERENCE],
        statement=statement if statement.strip() else "",
        starters=starters,
    )
    for path, text in texts.items():
        if tag := _language_of(path):
            problem = problem.with_statement(tag, text)
    return Package(problem=problem, solutions=tuple(solutions), pictures=read_pictures(everything, problem.statements))


def package_files(package: Package) -> dict[str, bytes]:
    problem = package.problem
    try:
        manifest = tomli_w.dumps(problem.manifest.model_dump(mode="json", exclude_defaults=True))
    except TypeError as error:
        raise ProblemError(f"A case of {problem.slug} holds a null, which {MANIFEST} has no way to write.") from error
    texts = {MANIFEST: manifest, REFERENCE: problem.reference, STATEMENT: problem.statement}
    texts |= {f"statement.{tag}.md": each.text for tag, each in problem.translations.items()}
    texts |= {example.path: example.source for example in package.examples}
    pictures = {path: base64.b64decode(content) for path, content in package.pictures.items() if is_picture(path)}
    return {path: declaring_utf8(text).encode() for path, text in texts.items() if text} | pictures


def _under_usual_names(files: Mapping[str, bytes], faults: list[str]) -> dict[str, bytes]:
    """Windows and macOS ignore case, so `Statement.md` and `Submissions/Accepted/` are what their authors meant."""
    given_as: dict[str, str] = {}
    for given in sorted(filter(is_part, files)):
        parts = given.split("/")
        fixed = min(max(len(parts) - 1, 1), 2)  # An example's own name, and folders below its verdict's, are free.
        path = "/".join([*map(str.lower, parts[:fixed]), *parts[fixed:]])
        if tag := _language_of(path):
            path = f"statement.{tag}.md"
        if given_as.setdefault(path, given) != given:
            faults.append(f"{given_as[path]} and {given} are the same name, so remove one")
    return {path: files[given] for path, given in given_as.items()}


def _parse_manifest(text: str, faults: list[str]) -> Manifest | None:
    try:
        return Manifest.model_validate(load_toml(text))
    except TooComplex as error:
        faults.append(f"{MANIFEST} {error}")
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        faults.append(f"{MANIFEST} is not valid TOML: {error}")
    except ValidationError as error:
        faults += [f"{MANIFEST}: {fault}" for fault in faults_of(error)]
    return None


def faults_of(error: ValidationError) -> list[str]:
    places = (".".join(map(str, fault["loc"]))[:200] or "the whole" for fault in error.errors())
    reasons = (fault["msg"].removeprefix("Value error, ") for fault in error.errors())
    return [f"{place}: {reason}" for place, reason in zip(places, reasons, strict=True)][:_MAX_FAULTS]
