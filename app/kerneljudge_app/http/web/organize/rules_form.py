"""The form that holds a contest's rules: what it offers, how it is read, and how it is shown again after a conflict."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from sqlalchemy.orm import Session
from starlette.datastructures import ImmutableMultiDict

from kerneljudge.contract.contest import ContestInfo, Rules
from kerneljudge_app.http.web.forms import parse
from kerneljudge_app.store import contests, devices, problems

Typed = ImmutableMultiDict[str, Any]


def choices(db: Session, rules: Rules) -> Mapping[str, object]:
    """A problem that failed its check is not offered. One that the contest has already is marked."""
    latest = problems.latest_versions(db)
    refused = {each.owner.slug for each in latest if contests.is_refused(db, each.owner)}
    titles = {each.owner.slug: each.definition["manifest"]["title"] for each in latest}
    known = dict.fromkeys([*devices.known_devices(db), *([rules.device] if rules.device else [])])
    return {"titles": titles, "refused": refused, "devices": list(known)}


def read(form: Typed) -> Rules:
    """A box that is not ticked, and a field that is empty, are not sent."""
    switches = {name: name in form for name, field in Rules.model_fields.items() if field.annotation is bool}
    typed = {name: form[name] for name in Rules.model_fields if form.get(name)}
    slugs = sorted(form.getlist("problems"), key=lambda slug: _place(form, slug))
    rules = parse(Rules, typed | switches | {"problems": slugs})
    if (opened := _opened(form)) is None:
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
    except RequestValidationError:
        return None  # It is shown as it was typed, with its old revision.
    present = contest.rules
    edits = {name: value for name, value in typed if value != getattr(opened, name)}
    if "problems" in edits:
        kept = [slug for slug in typed.problems if slug in present.problems or slug not in opened.problems]
        added = [slug for slug in present.problems if slug not in opened.problems and slug not in kept]
        edits["problems"] = (*kept, *added)
    return present.model_copy(update=edits)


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
