"""The templates, and how they write values. Markup is escaped, and control characters are spelled out."""

import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, lru_cache
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup
from sqlalchemy.exc import SQLAlchemyError
from starlette.datastructures import ImmutableMultiDict

from kerneljudge import statements
from kerneljudge.contract.phrases import Phrase, as_phrase
from kerneljudge.contract.result import phase_words
from kerneljudge.contract.service import Account
from kerneljudge.contract.sizes import sizes_text
from kerneljudge.contract.wording import (
    family_words,
    metric_rows,
    occupancy_words,
    speedup_words,
    spelled_out,
    time_words,
    timing_words,
    toolchain_of,
    why_no_time_on_a_cpu,
)
from kerneljudge_app.http.dependencies import Viewer, browser_user
from kerneljudge_app.http.errors import Refused
from kerneljudge_app.http.middleware import size_limit
from kerneljudge_app.http.public_address import with_root
from kerneljudge_app.http.web import charts, cookies
from kerneljudge_app.http.web.highlighting import highlighted_lines
from kerneljudge_app.http.web.translation import PARAMETER, catalogue, language_of, languages, translated

PAGE_SIZE = 100
_KEPT_TEXTS = 64
_KEPT_PROSE = 512


@dataclass
class Sent:
    """A form that was refused."""

    action: str
    typed: Sequence[tuple[str, str]]
    refused: Refused
    is_shown: bool = False

    def fill(self, action: str) -> ImmutableMultiDict[str, str]:
        """Returns what was typed in the form with this action, and notes that the page still has that form."""
        self.is_shown |= action == self.action
        return ImmutableMultiDict(self.typed if action == self.action else [])

    def unshown(self) -> list[tuple[str, str]]:
        """Returns each text with its label, if the page no longer has the form. A password has no label here."""
        values = {} if self.is_shown else dict(self.typed)
        return [(values[f"label-{name}"], text) for name, text in values.items() if text and f"label-{name}" in values]


async def note_viewer(request: Request, viewer: Viewer) -> None:
    request.state.account = viewer and Account.model_validate(viewer, from_attributes=True)


def here(request: Request) -> str:
    """It names no language, or a form that returns here would undo a later use of the switch."""
    query = "&".join(pair for pair in request.url.query.split("&") if not pair.startswith(f"{PARAMETER}="))
    return quote(request.scope["path"]) + (f"?{query}" if query else "")


def page(request: Request, template: str, /, **context: object) -> Response:
    sent: Sent | None = getattr(request.state, "sent", None)
    account: Account | None = getattr(request.state, "account", None)
    language = language_of(request)
    html = (
        _environment(language)
        .get_template(template)
        .render(
            context,
            request=request,
            here=here(request),
            account=account,
            organizes=account is not None and account.role != "contestant",
            refusal=sent and sent.refused.detail,
            notice=cookies.notice(request),
            secret=cookies.secret(request),
            once=secrets.token_urlsafe(16),
            form_token=lambda: cookies.form_token(request),
            typed_in=sent.fill if sent else lambda _: ImmutableMultiDict(),
            unshown=sent.unshown if sent else list,
            with_query=lambda **changes: _with_query(request, changes),
        )
    )
    response = HTMLResponse(
        with_root(html, request.scope), *((sent.refused.code, sent.refused.headers) if sent else ())
    )
    response.headers["Content-Language"] = language
    cookies.settle(request, response)
    return response


def fragment(language: str, template: str, /, **context: object) -> str:
    """Renders a part of a page that is the same for every viewer who reads this language."""
    return _environment(language).get_template(template).render(context)


async def error_page(request: Request, refused: Refused) -> Response:
    if not hasattr(request.state, "account") and refused.code < HTTPStatus.INTERNAL_SERVER_ERROR:
        with suppress(SQLAlchemyError):
            await note_viewer(request, await browser_user(request))
    response = page(request, "error.html", heading=Phrase(HTTPStatus(refused.code).phrase), detail=refused.detail)
    response.status_code = refused.code
    response.headers.update(refused.headers or {})
    return response


def _with_query(request: Request, changes: dict[str, object]) -> str:
    """This page's address with these parameters, from its first row. An empty one is left out."""
    parameters = {**request.query_params, "offset": 0, PARAMETER: "", **changes}
    query = {name: value for name, value in parameters.items() if value}
    return quote(request.scope["path"]) + (f"?{urlencode(query)}" if query else "")


def _render_markdown(text: str, pictures: tuple[tuple[str, str], ...] = ()) -> Markup:
    """`pictures` has each one's path and address."""
    return Markup(statements.render(text, dict(pictures)).html)


def _moment(moment: datetime) -> Markup:
    """The script shows it in the reader's zone."""
    return Markup('<time datetime="{}">{} UTC</time>').format(moment.isoformat(), f"{moment:%Y-%m-%d %H:%M}")


def _for_input(moment: datetime | str | None) -> str:
    """In UTC, as a datetime-local field takes it."""
    with suppress(ValueError, OverflowError):
        if parsed := datetime.fromisoformat(moment) if isinstance(moment, str) else moment:
            return f"{parsed.astimezone(UTC) if parsed.tzinfo else parsed:%Y-%m-%dT%H:%M:%S}"
    return ""


_GLOBALS = {"charts": charts, "time_words": time_words, "page_size": PAGE_SIZE, "size_limit": size_limit}
_FILTERS: dict[str, Callable[..., object]] = {
    "family_words": family_words,
    "timing_words": timing_words,
    "occupancy_words": occupancy_words,
    "sizes_text": sizes_text,
    "as_phrase": as_phrase,
    "markdown": lru_cache(maxsize=_KEPT_PROSE)(_render_markdown),
    # A long statement takes seconds, so it has a cache of its own, which announcements cannot push it out of.
    "statement": lru_cache(maxsize=_KEPT_PROSE)(_render_markdown),
    "highlighted_lines": lru_cache(maxsize=_KEPT_TEXTS)(highlighted_lines),
    "microseconds": lambda time_us: f"{time_us:,.1f}\N{NO-BREAK SPACE}µs",
    "times": speedup_words,
    "segment": lambda text: quote(text, safe=""),
    "moment": _moment,
    "for_input": _for_input,
    "phase_words": phase_words,
    "metric_rows": metric_rows,
    "toolchain": toolchain_of,
    "why_no_time_on_a_cpu": why_no_time_on_a_cpu,
}


@cache
def _environment(language: str) -> Environment:
    """Each language has its own, so that nothing which Jinja keeps between requests can be in another."""

    def shown(value: object) -> object:
        if not isinstance(value, str) or isinstance(value, Markup):
            return value
        return spelled_out(translated(value, language))

    def with_values_shown(gettext: Callable[..., str]) -> Callable[..., str]:
        """What goes into a marked sentence does not pass through `finalize`."""

        @pass_context
        def call(context: Context, /, *arguments: object, **values: object) -> str:
            return gettext(context, *arguments, **{name: shown(value) for name, value in values.items()})

        return call

    environment = Environment(
        loader=PackageLoader("kerneljudge_app.http.web"),
        extensions=["jinja2.ext.i18n"],
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        finalize=shown,
    )
    environment.policies["ext.i18n.trimmed"] = True
    environment.install_gettext_translations(catalogue(language), newstyle=True)  # type: ignore[attr-defined]
    names: dict[str, Any] = environment.globals
    names.update({name: with_values_shown(names[name]) for name in ("gettext", "ngettext", "pgettext", "npgettext")})
    names.update(_GLOBALS, language=language, languages=languages())
    environment.filters.update(
        _FILTERS,
        translated=lambda text: translated(text, language),
        tag_words=lambda tag: catalogue(language).pgettext("tag", tag),
        words=lambda name: translated(Phrase(name.replace("_", " ")), language),
    )
    return environment
