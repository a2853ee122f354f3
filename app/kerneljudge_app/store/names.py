"""The names of users and teams: which are allowed, and when two are the same."""

import unicodedata
from collections.abc import Iterable
from typing import Generic, TypeVar

from disarm import skeleton_key
from sqlalchemy import ColumnElement

from kerneljudge_app.store.models import Team, User
from kerneljudge_app.store.refusals import Invalid

_MAX_LENGTH = 64
_AS_EMOJI = "\N{VARIATION SELECTOR-16}"  # Keyboards add this after a symbol such as a heart.
# These characters are invisible, but Unicode's table of confusable characters does not remove them.
_BLANKS = dict.fromkeys([0x17B4, 0x17B5, 0x180B, 0x180C, 0x180D, 0x180F, 0xFFFC, 0x1D159])


Named = TypeVar("Named", User, Team)


class BadName(Invalid):
    pass


class Register(Generic[Named]):
    """The existing users or teams that some names could equal or look like, so that one query checks many names."""

    def __init__(self, rows: Iterable[Named]) -> None:
        self._by_name: dict[str, Named] = {}
        self._by_look: dict[str | None, Named] = {}
        for row in rows:
            self.add(row)

    def add(self, row: Named) -> None:
        self._by_name[row.folded_name] = row
        self._by_look[row.skeleton] = row

    def find(self, name: str) -> Named | None:
        return self._by_name.get(fold(tidy(name)))

    def look_alike(self, name: str) -> Named | None:
        return self._by_look.get(skeleton(name))


def is_like(table: type[Named], typed: Iterable[str]) -> ColumnElement[bool]:
    """Selects the rows that a `Register` of these names needs."""
    given = {tidy(each) for each in typed if tidy(each).isprintable()}
    return table.folded_name.in_(set(map(fold, given))) | table.skeleton.in_(set(map(skeleton, given)))


def clean(typed: str) -> str:
    """Returns the name as it is stored, with one plain space for each run of spaces of any width."""
    name = tidy(typed)
    if not 0 < len(name) <= _MAX_LENGTH:
        raise BadName("A name has 1 to {max_length} characters.", max_length=_MAX_LENGTH)
    for character in name.replace(" ", "").replace(_AS_EMOJI, ""):
        if not (character.isprintable() and skeleton(character)):
            which = f"U+{ord(character):04X} {unicodedata.name(character, '')}".rstrip()
            raise BadName(
                "The name has a character that cannot be seen ({which}). Type it again without that.", which=which
            )
    if not name.strip(f". {_AS_EMOJI}"):
        # A browser would read `.` or `..` in the user's address as a folder.
        raise BadName("A name needs more than dots.")
    return name


def tidy(typed: str) -> str:
    return " ".join(typed.split())


def fold(name: str) -> str:
    """Returns a key that is the same for names that differ only in case or in Unicode form."""
    return unicodedata.normalize("NFKC", name).casefold()


def skeleton(name: str) -> str:
    """Returns a key that is the same for names that look alike, by Unicode's table of confusable characters."""
    return skeleton_key(name.translate(_BLANKS), digit_policy="tr39")
