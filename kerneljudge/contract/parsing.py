"""Limits on the shape of JSON and TOML, checked in one pass before a parser or a model sees the text.

A limit on size is not enough: a small text can have a million keys, each of which a model would report as a fault,
and a parser's cost grows with the square of a key's or a number's length.
"""

import json
import re
import tomllib
from collections.abc import Iterable
from typing import Any

MAX_VALUES = 20_000  # keys and list items, together
MAX_NESTING = 32  # of brackets, and of the parts of a dotted key
MAX_DIGITS = 100

# Both apply once escapes are gone. A string that is never closed takes the rest, so nothing is scanned twice.
_JSON_TOKEN = re.compile(r'"[^"]*"?|[\[\]{},]|\w+')
_TOML_TOKEN = re.compile(
    r""""{3}.*?(?:"{3,5}|\Z)|'{3}.*?(?:'{3,5}|\Z)|"[^"\n]*"?|'[^'\n]*'?|#[^\n]*|[\[\]{},=.\n]|\w+""", re.DOTALL
)


class TooComplex(ValueError):
    """Its message completes a sentence about the text, such as "The request ..."."""


def check_json(text: str) -> None:
    tokens = _JSON_TOKEN.finditer(_without_escapes(text))
    # A key, its value and their comma are at most five tokens, so only text that is not JSON stops at this count.
    _check((token[0] for token, _ in zip(tokens, range(6 * MAX_VALUES), strict=False)), separators=",[{")


def load_json(text: str) -> Any:
    check_json(text)
    return json.loads(text)


def load_toml(text: str) -> dict[str, Any]:
    _check((token[0] for token in _TOML_TOKEN.finditer(_without_escapes(text))), separators=",[=")
    return tomllib.loads(text)


def _without_escapes(text: str) -> str:
    return text.replace("\\\\", "_").replace('\\"', "_")


def _check(tokens: Iterable[str], separators: str) -> None:
    """Each of `separators` stands for one more key or list item."""
    values = depth = dots = 0
    for token in tokens:
        first = token[0]
        values += first in separators
        depth += (first in "[{") - (first in "]}")
        dots = 0 if first in "[]{},=\n" else dots + (first == ".")
        if values > MAX_VALUES:
            raise TooComplex(f"has more than the limit of {MAX_VALUES:,} keys and list items")
        if depth > MAX_NESTING or dots >= MAX_NESTING:
            raise TooComplex(f"is nested deeper than the limit of {MAX_NESTING} levels")
        if first.isdigit() and len(token) > MAX_DIGITS:
            raise TooComplex(f"has a number with more than the limit of {MAX_DIGITS} digits")
