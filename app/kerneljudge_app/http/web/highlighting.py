"""Colours a Python file, and the C++ in its strings, or a C++ file."""

import re
import time
from collections.abc import Iterator
from itertools import groupby

from markupsafe import Markup, escape
from pygments.lexer import RegexLexer, include
from pygments.lexers.c_like import CudaLexer
from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Name, Number, Operator, String, Text, _TokenType, is_token_subtype

from kerneljudge.contract.wording import spelled_out

_MAX_LINES = 5000
# A lexer can be led into taking quadratic time, within one match too. What lies past any limit is left plain.
_MAX_LENGTH, _BUDGET_S = 64 << 10, 0.5
_LONG_LINE = re.compile(r"^.{1000}", re.MULTILINE)
_CLASSES = {Comment.Preproc: "k", Comment: "c", Keyword: "k", Operator.Word: "k", String: "s", Number: "n"}
_CLASSES |= dict.fromkeys((Name.Function, Name.Class, Name.Decorator, Name.Builtin), "f")
_IS_CPP = re.compile(r"#include|__global__|::Tensor")

Piece = tuple[_TokenType, str]


class _FlatCuda(CudaLexer):
    """Without the rules that look for whole functions, which backtrack."""

    tokens = {"root": [include("whitespace"), include("statements"), (r"[{};]", Text)]}


_python, _cuda = PythonLexer(), _FlatCuda()  # type: ignore[no-untyped-call]


def highlighted_lines(source: str, filename: str = ".py") -> list[Markup]:
    """The first `_MAX_LINES` of them."""
    source = spelled_out("\n".join(source.rstrip("\n").split("\n", _MAX_LINES)[:_MAX_LINES]))
    deadline = time.monotonic() + _BUDGET_S
    lines: list[list[str]] = [[]]
    for kind, text in _pieces(source, deadline) if filename.endswith(".py") else _lex(_cuda, source, deadline):
        style = next((style for parent, style in _CLASSES.items() if is_token_subtype(kind, parent)), None)
        for at, part in enumerate(text.split("\n")):
            lines += [[]] if at else []
            lines[-1].append(f'<span class="{style}">{escape(part)}</span>' if style and part else escape(part))
    return [Markup("".join(line)) for line in lines]


def _pieces(source: str, deadline: float) -> Iterator[Piece]:
    for is_string, run in groupby(_lex(_python, source, deadline), lambda piece: is_token_subtype(piece[0], String)):
        pieces = list(run)
        body = "".join(text for _, text in pieces) if is_string else ""
        if (quoted := re.fullmatch(r"""(\w*(?:"{3}|'{3}))(.*)(.{3})""", body, re.DOTALL)) and _IS_CPP.search(body):
            pieces = [(String, quoted[1]), *_lex(_cuda, quoted[2], deadline), (String, quoted[3])]
        yield from pieces


def _lex(lexer: RegexLexer, text: str, deadline: float) -> Iterator[Piece]:
    done, long_line = 0, _LONG_LINE.search(text, 0, _MAX_LENGTH)
    for _, kind, piece in lexer.get_tokens_unprocessed(text[: long_line.start() if long_line else _MAX_LENGTH]):
        if time.monotonic() > deadline or not text.startswith(piece, done):
            break
        yield kind, piece
        done += len(piece)
    yield Text, text[done:]
