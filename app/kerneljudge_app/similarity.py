"""Finds solutions that are alike, whatever their names, comments, layout and order of statements.

Pygments splits a source into tokens, and those make statements. A statement's shape is its tokens in any order, with
variables, numbers and types blanked. A solution's features are its shapes, and for each use of a variable, the shape of
that statement together with that of the one where the variable first appeared. A feature that few people have weighs
much more than one that many have.
"""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from pygments.token import Comment, Keyword, Name, Number, String, _TokenType, is_token_subtype

from kerneljudge_app import lexing

_BUDGET_S = 10  # for lexing one solution, which takes hundredths of that unless it is made to be slow
_QUALIFIERS = {"const", "constexpr", "static", "inline", "unsigned", "__restrict__", "__forceinline__"}
_LEAST_FEATURES = 3  # A solution with less of its own than this many rare features is wholly like no other.
# Each solution is scored against those that share the most of its rarest features, so time grows with their number.
_RAREST, _HOLDERS, _CANDIDATES = 60, 50, 12


class Statement(NamedTuple):
    path: str
    lines: range
    features: frozenset[int]


class Match(NamedTuple):
    share: float  # of the smaller solution, by weight
    weight: float
    first: int  # The indices of the two solutions.
    second: int


class _Token(NamedTuple):
    text: str
    is_variable: bool
    line: int


def statements_of(files: Mapping[str, str]) -> list[Statement]:
    """Features are hashes, which mean nothing to another process. The first `lexing.MAX_LENGTH` characters are read."""
    found = []
    room = lexing.MAX_LENGTH
    for path, source in files.items():
        origins: dict[str, int] = {}
        for tokens in _split(source[:room], path):
            shape = hash(tuple(sorted("" if each.is_variable else each.text for each in tokens)))
            variables = {each.text for each in tokens if each.is_variable}
            uses = {hash((origins[name], shape)) for name in variables if name in origins}
            for name in variables:
                origins.setdefault(name, shape)
            found.append(Statement(path, range(tokens[0].line, tokens[-1].line + 1), frozenset({shape, *uses})))
        room = max(room - len(source), 0)
    return found


def features_of(files: Mapping[str, str]) -> frozenset[int]:
    return frozenset(feature for statement in statements_of(files) for feature in statement.features)


def matches(solutions: Sequence[Set[int]], owners: Sequence[Hashable]) -> list[Match]:
    """Returns the closest match of each two owners that have one, the closest first."""
    holders = defaultdict[int, list[int]](list)
    for index, features in enumerate(solutions):
        for feature in features:
            holders[feature].append(index)
    people = len(set(owners))
    weights = {feature: _weight(len({owners[each] for each in held}), people) for feature, held in holders.items()}
    least = _LEAST_FEATURES * _weight(1, people)
    totals = [max(math.fsum(map(weights.__getitem__, features)), least) for features in solutions]
    closest: dict[frozenset[Hashable], Match] = {}
    for first, second in sorted(_candidates(solutions, owners, holders)):
        shared = math.fsum(map(weights.__getitem__, solutions[first] & solutions[second]))
        match = Match(shared / min(totals[first], totals[second]), shared, first, second)
        pair = frozenset((owners[first], owners[second]))
        closest[pair] = max(match, closest.get(pair, match))
    return sorted(closest.values(), reverse=True)


def shared_lines(statements: Sequence[Statement], other: Set[int], ignored: Set[int]) -> dict[str, set[int]]:
    """Returns, by path, the lines of the statements that have most of their features in the other solution."""
    found = defaultdict[str, set[int]](set)
    for statement in statements:
        own = statement.features - ignored
        if 2 * len(own & other) > len(own):
            found[statement.path].update(statement.lines)
    return found


def _weight(holders: int, people: int) -> float:
    return math.log((people + 1) / max(holders - 1, 1)) ** 2


def _candidates(
    solutions: Sequence[Set[int]], owners: Sequence[Hashable], holders: Mapping[int, list[int]]
) -> set[tuple[int, int]]:
    is_shared = {feature for feature, held in holders.items() if len({owners[each] for each in held}) > 1}
    found = set()
    for index, features in enumerate(solutions):
        rarest = heapq.nsmallest(_RAREST, features & is_shared, key=lambda feature: len(holders[feature]))
        counts = Counter(other for feature in rarest for other in holders[feature][:_HOLDERS])
        others = [other for other, _ in counts.most_common() if owners[other] != owners[index]]
        found |= {(min(index, other), max(index, other)) for other in others[:_CANDIDATES]}
    return found


def _split(source: str, path: str) -> Iterator[list[_Token]]:
    """Yields each statement's tokens. Comments, strings, brackets and qualifiers are left out."""
    text, line_numbers = _wrapped(source)
    is_cpp = not path.endswith(".py")
    tokens: list[_Token] = []
    row = depth = 0
    before = ("", "")
    for kind, piece in lexing.pieces(text, path, _BUDGET_S):
        line = line_numbers[row]
        row += piece.count("\n")
        word = piece.strip()
        is_border = kind is String and word.endswith(('"""', "'''"))  # of the C++ in a Python file
        is_line_end = not is_cpp and depth <= 0 and not word and "\n" in piece
        if is_border or is_line_end or (word in (";", "{", "}") and not is_token_subtype(kind, String)):
            yield from [tokens] if tokens else []
            tokens = []
            if is_border:
                is_cpp = not is_cpp
                depth = 0
        elif word and not (
            is_token_subtype(kind, Comment) or is_token_subtype(kind, String) or word in _QUALIFIERS or word == "\\"
        ):
            depth += (word in ("(", "[")) - (word in (")", "]"))
            if word not in ("(", ")"):
                tokens.append(_Token(_blanked(kind, word), _is_variable(kind, before, is_cpp=is_cpp), line))
            before = (before[1], word)
    yield from [tokens] if tokens else []


def _wrapped(source: str) -> tuple[str, list[int]]:
    """Breaks the lines that the lexer would stop at. Returns the text, and each of its rows' line in the source."""
    width = lexing.LONG_LINE // 2
    rows = [
        (line[start : start + width], number)
        for number, line in enumerate(source.split("\n"), 1)
        for start in range(0, max(len(line), 1), width)
    ]
    return "\n".join(text for text, _ in rows), [number for _, number in rows]


def _blanked(kind: _TokenType, word: str) -> str:
    if is_token_subtype(kind, Number):
        return "0"
    if is_token_subtype(kind, Keyword.Type) or word == "auto":
        return "int"
    return "<" if word == ">" else word


def _is_variable(kind: _TokenType, before: tuple[str, str], *, is_cpp: bool) -> bool:
    """A name after `.` or `::` is a library's, and cannot be changed, unless it follows `self`."""
    is_member = before == (":", ":") or (before[1] == "." and before[0] != "self")
    is_built_in = is_cpp and is_token_subtype(kind, Name.Builtin)  # Python's, such as `input`, are often variables.
    return is_token_subtype(kind, Name) and not (is_member or is_built_in)
