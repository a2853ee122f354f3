"""Just enough reading of C++ to tell which names a text uses, and which it declares in each namespace."""

import re
from collections import defaultdict

_NOT_CODE = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.[^'\n]{0,3}|[^'\\\n])'""", re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*#(?:.*\\\n)*.*", re.MULTILINE)
_IDENTIFIER = re.compile(r"\b[A-Za-z_]\w*")
_SCOPE_TOKEN = re.compile(
    r'(?P<open>\bextern\s*""\s*\{|\benum\b(?!\s+(?:class|struct))\s*(?P<enum>\w*)[^{;()]*\{)'
    r"|(?P<inline>\binline\s+)?\bnamespace\b\s*(?P<namespace>[\w:]*)[^{;=]*\{"
    r"|\busing\s+(?!namespace\b)[\w:]*::(?P<used>\w+)\s*;"
    r"|(?<![\w:\"])(?P<name>[A-Za-z_]\w*+)(?=\s*(?:[(=;\[,{}]|:(?!:)|(?:__attribute__|__asm__|asm|final)\b))"
    r"|<<|[<>=!]=|[{}()=;,<>]"
)
_UNQUALIFIED = re.compile(r"(?:::|\.|->)\s*\w+|\b([A-Za-z_]\w*)(?=(\s*(?:<[\w\s:,*]{0,200}>\s*)?(?:\(|::))?)")


def code_only(text: str) -> str:
    """Without comments, and with empty literals. An `#include "name"` keeps its name."""
    text = re.sub(r'(#\s*include\s*)"([^"\n]*)"', r"\1<\2>", text)
    return _NOT_CODE.sub(lambda found: " " if found[0][0] == "/" else '""', text)


def identifiers(code: str) -> set[str]:
    return set(_IDENTIFIER.findall(code))


def macros(code: str) -> set[str]:
    return set(re.findall(r"^[ \t]*#[ \t]*define[ \t]+(\w+)", code, re.MULTILINE))


def unqualified_names(code: str) -> tuple[set[str], set[str]]:
    """All the names that follow no `::`, `.` or `->`, and those of them that are called or that qualify another."""
    found = _UNQUALIFIED.findall(code)
    return {name for name, _ in found if name}, {name for name, called in found if called}


def declared_names(code: str) -> defaultdict[str, set[str]]:
    """The names that each namespace declares, the global one under "". A few more err on the safe side."""
    names: defaultdict[str, set[str]] = defaultdict(set)
    scopes: list[str | None] = [""]  # None stands for brackets, whose names are their own
    is_in_value = False
    angles = 0  # how many template lists are open
    for found in _SCOPE_TOKEN.finditer(_DIRECTIVE.sub("", code)):
        token, scope = found[0], scopes[-1]
        if token in ("}", ")"):
            if len(scopes) > 1:
                scopes.pop()
            if token == "}":
                is_in_value = False
                angles = 0
        elif scope is None or token in ("{", "("):
            if token[-1] in "{(":
                scopes.append(None)
        elif found["open"]:  # what `extern "C"` or a plain enum holds is in the scope round it
            names[scope].update(filter(None, [found["enum"]]))
            scopes.append(scope)
        elif inner := found["namespace"]:
            path = scope
            for part in inner.split("::"):
                names[path].add(part)
                path = f"{path}::{part}".removeprefix("::")
            scopes.append(scope if found["inline"] else path)
        elif inner is not None:  # an unnamed namespace
            scopes.append(scope)
        elif name := found["used"] or found["name"]:
            if not (is_in_value or angles):
                names[scope].add(name)
        elif token in ("<", ">"):
            angles = max(angles + (1 if token == "<" else -1), 0)
        elif token == ";" or (token in ("=", ",") and not angles):
            is_in_value = token == "="
            angles = 0
    return names


def global_names(code: str) -> set[str]:
    return declared_names(code)[""]
