"""The site's languages: which one a request gets, and text in it.

Each language but English is one gettext catalogue in locales/, which is compiled in memory when it is first needed.
"""

import gettext
import io
from collections.abc import Iterable, Mapping
from contextlib import suppress
from enum import StrEnum
from functools import cache
from pathlib import Path

from babel import Locale, UnknownLocaleError, negotiate_locale
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po
from fastapi import Request

from kerneljudge.contract.messages import Message
from kerneljudge.contract.phrases import Joined, Multilingual, Phrase, Plural, closest_tag

ENGLISH = "en"
LOCALES = Path(__file__).parent / "locales"
PARAMETER = "lang"
COOKIE = "kerneljudge_language"
_MOST_PREFERENCES = 20


@cache
def languages() -> dict[str, str]:
    """Returns the site's languages, as `language_names` does."""
    return language_names([ENGLISH, *(path.stem for path in LOCALES.glob("*.po"))])


def language_names(tags: Iterable[str]) -> dict[str, str]:
    """Returns each language's name in that language. One that is not known goes by its tag."""
    names = {tag: tag for tag in sorted(tags)}
    for tag in names:
        with suppress(UnknownLocaleError, ValueError):
            names[tag] = Locale.parse(tag, sep="-").display_name or tag
    return names


def language_of(request: Request) -> str:
    """The address decides, then the last use of the switch, and then the browser."""
    for chosen in (request.query_params.get(PARAMETER), request.cookies.get(COOKIE)):
        if chosen and chosen in languages():
            return chosen
    tags = {tag.lower(): tag for tag in languages()}
    best = negotiate_locale(_preferences(request.headers.get("Accept-Language", "")), tags, sep="-", aliases={})
    return tags[best] if best else ENGLISH


def _preferences(header: str) -> list[str]:
    """Returns the tags of an Accept-Language header, most wanted first."""
    weights: dict[str, float] = {}
    for item in header.lower().split(",")[:_MOST_PREFERENCES]:
        tag, _, weight = "".join(item.split()).partition(";q=")
        try:
            weights.setdefault(tag, float(weight or 1))
        except ValueError:
            continue
    return sorted((tag for tag in weights if weights[tag] > 0), key=weights.__getitem__, reverse=True)


@cache
def catalogue(language: str) -> gettext.NullTranslations:
    if language == ENGLISH:
        return gettext.NullTranslations()
    compiled = io.BytesIO()
    with (LOCALES / f"{language}.po").open("rb") as file:
        write_mo(compiled, read_po(file))
    compiled.seek(0)
    return gettext.GNUTranslations(compiled)


def translated(text: str, language: str) -> str:
    """Only a phrase is translated. Any other string may be a user's, and is returned as it is."""
    match text:
        case Message():
            return translated(text.phrase, language)
        case Phrase():
            template = catalogue(language).gettext(text.template) if text else ""
            return _filled(template, text.values, language) if text.values else template
        case Plural():
            template = catalogue(language).ngettext(text.singular, text.plural, text.number)
            return _filled(template, {"count": text.number, **text.values}, language)
        case Multilingual():
            tag = closest_tag(language, text.versions)
            return text.versions[tag] if tag else text
        case Joined():
            return translated(text.separator, language).join(translated(part, language) for part in text.parts)
    return text


def _filled(template: str, values: Mapping[str, object], language: str) -> str:
    return template.format_map({name: _value(value, language) for name, value in values.items()})


def _value(value: object, language: str) -> object:
    if isinstance(value, StrEnum):
        return translated(Phrase(value.value), language)
    return translated(value, language) if isinstance(value, str) else value
