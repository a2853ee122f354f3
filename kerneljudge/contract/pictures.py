"""The pictures that a statement shows, from its problem's folder."""

import base64
import re
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from urllib.parse import unquote

from kerneljudge.contract.submission import MAX_SOURCE_BYTES

_MEDIA_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".svg": "image/svg+xml",
}


def is_picture(path: str) -> bool:
    """It lies beside the statement, or in a folder there. What is in `submissions/` is private."""
    place = PurePosixPath(path.lower())
    is_public = len(place.parts) <= 2 and not any(part.startswith((".", "submissions")) for part in place.parts)
    return place.suffix in _MEDIA_TYPES and is_public and path.isprintable()


def media_type(path: str) -> str:
    return _MEDIA_TYPES[PurePosixPath(path.lower()).suffix]


def named_in(statements: Iterable[str], paths: Iterable[str]) -> list[str]:
    """Returns the paths that a statement names. The other pictures in a folder may be private."""
    text = composed(unquote("\n".join(statements))).replace("\\", "/")
    return [path for path in paths if re.search(rf"(?<![\w./-])(?:\./)?{re.escape(composed(path))}(?![\w-])", text)]


def read_pictures(files: Mapping[str, bytes], statements: Iterable[str]) -> dict[str, str]:
    """Returns them in base64. One that is too large is left out, and the check then says that it is missing."""
    usable = (path for path in files if is_picture(path) and len(files[path]) <= MAX_SOURCE_BYTES)
    return {composed(path): base64.b64encode(files[path]).decode() for path in named_in(statements, usable)}


def composed(text: str) -> str:
    """macOS writes the accents in a file's name apart from their letters, and an editor does not."""
    return unicodedata.normalize("NFC", text)
