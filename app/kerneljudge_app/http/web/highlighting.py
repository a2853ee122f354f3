"""Colours a Python file, and the C++ in its strings, or a C++ file."""

from markupsafe import Markup, escape
from pygments.token import Comment, Keyword, Name, Number, Operator, String, is_token_subtype

from kerneljudge.contract.wording import spelled_out
from kerneljudge_app import lexing

_MAX_LINES = 5000
_BUDGET_S = 0.5
_CLASSES = {Comment.Preproc: "k", Comment: "c", Keyword: "k", Operator.Word: "k", String: "s", Number: "n"}
_CLASSES |= dict.fromkeys((Name.Function, Name.Class, Name.Decorator, Name.Builtin), "f")


def highlighted_lines(source: str, filename: str = ".py") -> list[Markup]:
    """The first `_MAX_LINES` of them."""
    source = spelled_out("\n".join(source.rstrip("\n").split("\n", _MAX_LINES)[:_MAX_LINES]))
    lines: list[list[str]] = [[]]
    for kind, text in lexing.pieces(source, filename, _BUDGET_S):
        style = next((style for parent, style in _CLASSES.items() if is_token_subtype(kind, parent)), None)
        for at, part in enumerate(text.split("\n")):
            lines += [[]] if at else []
            lines[-1].append(f'<span class="{style}">{escape(part)}</span>' if style and part else escape(part))
    return [Markup("".join(line)) for line in lines]
