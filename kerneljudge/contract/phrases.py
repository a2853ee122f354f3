"""English text that remembers how it was made, so that the site can show it in another language.

A phrase is an ordinary string everywhere else. Whatever is stored, logged, cached or sent to a program is English.
"""

from collections.abc import Iterable, Mapping
from typing import Self


class Translatable(str):
    def __str__(self) -> str:
        """So that `str(error)` keeps the phrase that an exception was raised with."""
        return self

    @property
    def plain(self) -> str:
        return str.__str__(self)


class Phrase(Translatable):
    """As in `Phrase("There is no problem {slug}.", slug=slug)`. Only a literal template reaches a catalogue.

    A value that is a phrase is translated too. With no values, braces in the template are left alone.
    """

    template: str
    values: Mapping[str, object]

    def __new__(cls, template: str, /, **values: object) -> Self:
        phrase = super().__new__(cls, template.format_map(values) if values else template)
        phrase.template = template
        phrase.values = values
        return phrase


class Plural(Translatable):
    """As in `Plural("{count} file", "{count} files", len(files))`."""

    singular: str
    plural: str
    number: int
    values: Mapping[str, object]

    def __new__(cls, singular: str, plural: str, count: int, /, **values: object) -> Self:
        phrase = super().__new__(cls, (singular if count == 1 else plural).format(count=count, **values))
        phrase.singular = singular
        phrase.plural = plural
        phrase.number = count
        phrase.values = values
        return phrase

    def __getnewargs_ex__(self) -> tuple[tuple[str, str, int], dict[str, object]]:
        return (self.singular, self.plural, self.number), dict(self.values)


class Joined(Translatable):
    """Whole sentences, or the items of a list, each of which is translated by itself. Empty parts are left out."""

    parts: tuple[str, ...]
    separator: str

    def __new__(cls, parts: Iterable[str | None], separator: str = " ") -> Self:
        kept = tuple(part for part in parts if part)
        joined = super().__new__(cls, separator.join(kept))
        joined.parts = kept
        joined.separator = separator
        return joined

    def __getnewargs_ex__(self) -> tuple[tuple[tuple[str, ...], str], dict[str, object]]:
        return (self.parts, self.separator), {}


class Multilingual(Translatable):
    """An author's text, with the author's own translations by their languages' tags."""

    versions: Mapping[str, str]

    def __new__(cls, text: str, versions: Mapping[str, str] = {}) -> Self:
        multilingual = super().__new__(cls, text)
        multilingual.versions = versions
        return multilingual


def closest_tag(language: str, tags: Iterable[str]) -> str | None:
    """Returns the tag of that language, or else one of a variety of it, as `zh-cn` is of `zh`."""
    language = language.lower()
    related = [tag for tag in tags if tag.partition("-")[0] == language.partition("-")[0]]
    return language if language in related else min(related, default=None)


def as_phrase(text: str, /, **values: object) -> str:
    """For a function that takes either a template with its values, or a phrase that is already made."""
    return text if isinstance(text, Translatable) else Phrase(text, **values)


COMMA = Phrase(", ")
SEMICOLON = Phrase("; ")
