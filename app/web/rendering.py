"""The templates, and how they write values. Everything is escaped unless a filter here says otherwise."""

from datetime import datetime

from fastapi.templating import Jinja2Templates
from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup

from kerneljudge.contract.result import PHASE_WORDS
from kerneljudge.contract.wording import metric_rows

_markdown = MarkdownIt("commonmark", {"html": False}).enable("table")


def _render_markdown(text: str) -> Markup:
    return Markup(_markdown.render(text))


def _microseconds(time_us: float) -> str:
    return f"{time_us:,.1f}\N{NO-BREAK SPACE}µs"


def _times(speedup: float) -> str:
    return f"{speedup:.2f}\N{MULTIPLICATION SIGN}"


def _moment(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"


_environment = Environment(
    loader=PackageLoader("app.web"), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_environment.filters.update(
    markdown=_render_markdown,
    microseconds=_microseconds,
    times=_times,
    moment=_moment,
    phase_words=PHASE_WORDS.get,
    metric_rows=metric_rows,
)
templates = Jinja2Templates(env=_environment)
