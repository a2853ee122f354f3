"""Splits a Python file, with the C++ in its strings, or a C++ file into Pygments' tokens."""

import re
import time
from collections.abc import Iterator
from itertools import groupby

from pygments.lexer import RegexLexer, include
from pygments.lexers.c_like import CudaLexer
from pygments.lexers.python import PythonLexer
from pygments.token import String, Text, _TokenType, is_token_subtype

# A lexer can be led into taking quadratic time, within one match too. What lies past any limit is left plain.
MAX_LENGTH, LONG_LINE = 64 << 10, 1000
_LONG_LINE = re.compile(rf"^.{{{LONG_LINE}}}", re.MULTILINE)
_IS_CPP = re.compile(r"#include|__global__|__device__|::Tensor")

Piece = tuple[_TokenType, str]


class _FlatCuda(CudaLexer):
    """Without the rules that look for whole functions, which backtrack."""

    tokens = {"root": [include("whitespace"), include("statements"), (r"[{};]", Text)]}


_python, _cuda = PythonLexer(), _FlatCuda()  # type: ignore[no-untyped-call]


def pieces(source: str, filename: str, budget_s: float) -> Iterator[Piece]:
    """Together they are the whole source."""
    deadline = time.monotonic() + budget_s
    return _of_python(source, deadline) if filename.endswith(".py") else _lex(_cuda, source, deadline)


def _of_python(source: str, deadline: float) -> Iterator[Piece]:
    for is_string, run in groupby(_lex(_python, source, deadline), lambda piece: is_token_subtype(piece[0], String)):
        found = list(run)
        body = "".join(text for _, text in found) if is_string else ""
        if (quoted := re.fullmatch(r"""(\w*(?:"{3}|'{3}))(.*)(.{3})""", body, re.DOTALL)) and _IS_CPP.search(body):
            found = [(String, quoted[1]), *_lex(_cuda, quoted[2], deadline), (String, quoted[3])]
        yield from found


def _lex(lexer: RegexLexer, text: str, deadline: float) -> Iterator[Piece]:
    done, long_line = 0, _LONG_LINE.search(text, 0, MAX_LENGTH)
    for _, kind, piece in lexer.get_tokens_unprocessed(text[: long_line.start() if long_line else MAX_LENGTH]):
        if time.monotonic() > deadline or not text.startswith(piece, done):
            break
        yield kind, piece
        done += len(piece)
    yield Text, text[done:]
