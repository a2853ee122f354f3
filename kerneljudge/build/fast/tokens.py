"""Just enough reading of C++ to tell which names a text uses, and which it puts in the global namespace."""

import re

_NOT_CODE = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.[^'\n]{0,3}|[^'\\\n])'""", re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*#(?:.*\\\n)*.*", re.MULTILINE)
_IDENTIFIER = re.compile(r"\b[A-Za-z_]\w*")
_SCOPE_TOKEN = re.compile(
    r'\bextern\s*""\s*\{|\benum\b(?!\s+(?:class|struct))[^{;()]*\{|(?:::\s*)?\b[A-Za-z_]\w*(?:\s*::)?|[{}()]'
)


def code_only(text: str) -> str:
    """Without comments, and with empty literals. An `#include "name"` keeps its name."""
    text = re.sub(r'(#\s*include\s*)"([^"\n]*)"', r"\1<\2>", text)
    return _NOT_CODE.sub(lambda found: " " if found[0][0] == "/" else '""', text)


def identifiers(code: str) -> set[str]:
    return set(_IDENTIFIER.findall(code))


def macros(code: str) -> set[str]:
    return set(re.findall(r"^[ \t]*#[ \t]*define[ \t]+(\w+)", code, re.MULTILINE))


def global_names(code: str) -> set[str]:
    """The unqualified names outside all brackets. That is more than it declares there, which errs on the safe side."""
    names, hides, depth = set(), [], 0
    for token in _SCOPE_TOKEN.findall(_DIRECTIVE.sub("", code)):
        if token[-1] in "{(":
            hides.append(len(token) == 1)  # what `extern "C"` or a plain enum holds is in the scope round it
            depth += hides[-1]
        elif token in "})":
            depth -= hides.pop() if hides else 0
        elif depth == 0 and ":" not in token:
            names.add(token)
    return names
