"""The form that holds a contest's rules: what it offers, how it is read, and how it is shown again after a conflict."""

import math
import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from sqlalchemy.orm import Session
from starlette.datastructures import ImmutableMultiDict

from kerneljudge.contract.contest import ContestInfo, Rules, Terms
from kerneljudge_app.http.web.forms import parse
from kerneljudge_app.store import contests, devices, problems
from kerneljudge_app.store.refusals import Invalid

Typed = ImmutableMultiDict[str, Any]


def choices(db: Session, rules: Rules) -> Mapping[str, object]:
    """A problem that failed its check is not offered. One that the contest has already is marked."""
    latest = problems.latest_versions(db)
    refused = {each.owner.slug for each in latest if contests.is_refused(db, each.owner)}
    titles = {each.owner.slug: each.title for each in latest}
    known = dict.fromkeys([*devices.known_devices(db), *([rules.device] if rules.device else [])])
    return {"titles": titles, "refused": refused, "devices": list(known)}


def read(form: Typed) -> Rules:
    """A box that is not ticked, and a field that is empty, are not sent."""
    switches = {name: name in form for name, field in Rules.model_fields.items() if field.annotation is bool}
    typed = {name: form[name] for name in Rules.model_fields if form.get(name)}
    slugs = sorted(form.getlist("problems"), key=lambda slug: _place(form, slug))
    opened = _opened(form)
    terms = {slug: _terms(form, slug, opened.terms_of(slug) if opened else Terms()) for slug in map(str, slugs)}
    rubric = {"rubric": _rubric(str(form["rubric"]))} if "rubric" in form else {}
    rules = parse(Rules, {"ends_at": None} | typed | switches | rubric | {"problems": slugs, "terms": terms})
    if opened is None:
        return rules
    kept = {name: value for name, value in opened if getattr(rules, name) == _as_sent(value)}
    return parse(Rules, dict(rules) | kept)


def merged(contest: ContestInfo, form: Typed) -> Rules | None:
    """Returns the contest's present rules with the edits of a form that was opened before they changed, if it was.

    Showing all that was typed again would let a second press of Save undo the change that the first was refused for.
    """
    opened = _opened(form)
    if opened is None or form.get("revision") == str(contest.revision):
        return None
    try:
        typed = read(form)
    except (RequestValidationError, Invalid):
        return None  # It is shown as it was typed, with its old revision.
    present = contest.rules
    edits = {name: value for name, value in typed if value != getattr(opened, name)}
    if "problems" in edits:
        kept = [slug for slug in typed.problems if slug in present.problems or slug not in opened.problems]
        added = [slug for slug in present.problems if slug not in opened.problems and slug not in kept]
        edits["problems"] = (*kept, *added)
    edited = {slug: typed.terms_of(slug) for slug in typed.problems if typed.terms_of(slug) != opened.terms_of(slug)}
    edits["terms"] = present.terms | edited
    return present.model_copy(update=edits)


def _terms(form: Typed, slug: str, opened: Terms) -> Terms:
    typed = {name: value for name in Terms.model_fields if (value := form.get(f"{name}.{slug}"))}
    terms = parse(Terms, typed | {"thresholds": _thresholds(str(typed.get("thresholds", "")))})
    return terms.model_copy(update={"ends_at": opened.ends_at}) if terms.ends_at == _as_sent(opened.ends_at) else terms


def _thresholds(text: str) -> list[dict[str, str]]:
    """Reads `1.5: 80, 2: 100`."""
    found = []
    for item in filter(str.strip, re.split("[,;]", unicodedata.normalize("NFKC", text))):
        if not (pair := re.fullmatch(r"([\d.e+-]+)[x×]?:([\d.e+-]+)", "".join(item.split()))):
            raise Invalid(
                "Write each threshold as a speedup and its points, as in 1.5: 80. {text!r} is not one.",
                text=item.strip()[:100],
            )
        found.append({"speedup": pair[1], "points": pair[2]})
    return found


def _rubric(text: str) -> dict[str, str]:
    """Reads lines such as `Throughput: 4`."""
    found = {}
    for line in filter(str.strip, text.splitlines()):
        name, colon, points = line.replace("\N{FULLWIDTH COLON}", ":").rpartition(":")
        if not colon or name.strip() in found:
            raise Invalid(
                "Write each criterion once, with its most points, as in Time: 5. {text!r} is not so.",
                text=line.strip()[:100],
            )
        found[name.strip()] = unicodedata.normalize("NFKC", points).strip()
    return found


def _opened(form: Typed) -> Rules | None:
    """Returns the rules that the form first showed. A new contest's has none."""
    with suppress(ValidationError):
        return Rules.model_validate_json(str(form.get("opened")))
    return None


def _as_sent(value: object) -> object:
    """A form holds whole seconds and ends its lines in its own way. Neither is an edit."""
    if isinstance(value, str):
        return re.sub(r"\r\n?|\n", "\r\n", value)
    return value.replace(microsecond=0) if isinstance(value, datetime) else value


def _place(form: Typed, slug: object) -> float:
    """A problem without a number goes last."""
    try:
        return int(str(form.get(f"place.{slug}")))
    except ValueError:
        return math.inf
