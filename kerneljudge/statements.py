"""Turns a statement's Markdown into HTML, with its LaTeX as MathML, and finds what is broken in it.

The check and the site both use this, so the check's remarks are about exactly what a reader would be shown.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from posixpath import normpath
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from math_core import LatexError, LatexToMathML

from kerneljudge.contract import Package, Remark, RemarkKind
from kerneljudge.contract.phrases import Phrase
from kerneljudge.contract.pictures import composed
from kerneljudge.contract.wording import spelled_out

# The converter is native code that recurses at each level, and a stack that overflows would end the process.
MAX_FORMULA_LENGTH, MAX_FORMULA_GROUPS = 2000, 300
_DEFINITION = re.compile(r"\\(?:[a-z]*command|[gex]?def|let|Declare[A-Za-z]*)(?![A-Za-z])")
_ROW_SPACING = re.compile(r"(?<=\\\\)\[[-\d. ]+[a-z]{2}\]")  # The converter would print a row's spacing as text.
_MAX_FAULTS = 20

# These patterns leave prices and shell variables alone: "$5 or $10", "US$5", "$HOME/$USER", "${A}:${B}".
_INLINE = re.compile(r"(?<![A-Za-z0-9$])\$(?!\s)((?:\\.|[^\\$`])+)(?<!\s)\$(?![A-Za-z0-9_{($])", re.DOTALL)
_DISPLAYED = re.compile(r"(?<![A-Za-z0-9$])\$\$((?:\\.|[^\\$`])+)\$\$(?![A-Za-z0-9$])", re.DOTALL)
_IN_PARENTHESES = re.compile(r"\\\(.{1,200}?\\\)")
_ON_THE_WEB = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|[/#?]")

_converter = LatexToMathML(annotation=True, allow_unreliable_rendering=True, fancy_error=False, id_prefix="formula-")


@dataclass(frozen=True)
class Rendered:
    html: str
    faults: tuple[str, ...]


@dataclass
class _Rewriting:
    pictures: Mapping[str, str]
    faults: list[str] = field(default_factory=list)

    def visit(self, tokens: Sequence[Token]) -> None:
        for token in tokens:
            if token.type == "formula" or (token.type == "fence" and token.info.strip() == "math"):
                self._typeset(token)
            elif token.type == "image":
                self._place_picture(token)
            elif token.type == "link_open":
                self._follow_link(token)
            elif token.type == "inline":
                self.visit(token.children or ())
            elif token.tag == "h1":
                token.tag = "h2"  # The page has its own top heading.

    def _typeset(self, token: Token) -> None:
        """Converts a formula to MathML. One that cannot be converted is shown as it was written."""
        is_displayed = token.markup != "$"
        try:
            mathml = _to_mathml(token.content, is_displayed=is_displayed)
        except (LatexError, ValueError) as error:
            reason = re.sub(r"^\d+: ", "", str(error)) if isinstance(error, LatexError) else error.args[0]
            self.faults.append(
                Phrase("The formula {formula} cannot be shown: {reason}", formula=_brief(token.content), reason=reason)
            )
            if token.type != "fence":
                _become_html(token, f"<code>{escape(token.markup + token.content + token.markup)}</code>")
            return
        # A formula that is wider than the page scrolls, and `tabindex` lets a keyboard scroll it too.
        _become_html(token, f'<span class="formula" tabindex="0">{mathml}</span>' if is_displayed else mathml)

    def _place_picture(self, token: Token) -> None:
        target = str(token.attrs["src"])
        if address := self._address_of(target):
            token.attrs["src"] = address
            return
        label = escape(token.content or unquote(target)[:200])
        if re.match("(?i)https?://", target):
            self.faults.append(
                Phrase("The picture {path} is on another site. Put it in the problem's folder.", path=_brief(target))
            )
            _become_html(token, f'<a href="{escape(target)}">{label}</a>')
        else:
            self.faults.append(
                Phrase(
                    "The picture {path} is not in the problem's folder or a folder directly inside it, "
                    "or is not a PNG, JPEG, GIF, WebP or SVG file of at most 1 MiB.",
                    path=_brief(unquote(target)),
                )
            )
            _become_html(token, label)

    def _follow_link(self, token: Token) -> None:
        target = str(token.attrs["href"])
        if address := self._address_of(target):
            token.attrs["href"] = address
        elif not _ON_THE_WEB.match(target):
            self.faults.append(
                Phrase(
                    "The link to {path} leads nowhere. Give a whole address, or the path of a picture.",
                    path=_brief(unquote(target)),
                )
            )

    def _address_of(self, target: str) -> str | None:
        return self.pictures.get(normpath(composed(unquote(target)).replace("\\", "/")))


def render(text: str, pictures: Mapping[str, str] | None = None) -> Rendered:
    """Renders a statement, in which HTML stays text. `pictures` maps paths in the problem's folder to addresses."""
    rewriting = _Rewriting(pictures or {})
    tokens = _markdown.parse(spelled_out(text), {"faults": rewriting.faults})
    rewriting.visit(tokens)
    html = _markdown.renderer.render(tokens, _markdown.options, {})
    return Rendered(html, tuple(dict.fromkeys(rewriting.faults))[:_MAX_FAULTS])


def statement_remarks(package: Package) -> list[Remark]:
    problem, pictures = package.problem, {path: path for path in package.pictures}
    faults = list(render(problem.statement, pictures).faults)
    for tag, translation in problem.translations.items():
        faults += [f"statement.{tag}.md: {fault}" for fault in render(translation.statement, pictures).faults]
    return [Remark(kind=RemarkKind.STATEMENT, message=fault) for fault in faults]


def _to_mathml(latex: str, *, is_displayed: bool) -> str:
    if len(latex) > MAX_FORMULA_LENGTH or latex.count("{") > MAX_FORMULA_GROUPS:
        raise ValueError(
            Phrase(
                "It is past the limit of {length:,} characters or {groups} groups.",
                length=MAX_FORMULA_LENGTH,
                groups=MAX_FORMULA_GROUPS,
            )
        )
    if definition := _DEFINITION.search(latex):
        raise ValueError(Phrase("Commands cannot be defined, as {command} does.", command=definition[0]))
    return _converter.convert_with_local_state(_ROW_SPACING.sub("", latex), displaystyle=is_displayed)


def _become_html(token: Token, html: str) -> None:
    token.type = "html_inline"
    token.content = html


def _brief(text: str) -> str:
    line = " ".join(text.split())
    return f'"{line[:60]}…"' if len(line) > 60 else f'"{line}"'


def _read_inline_formula(state: StateInline, silent: bool) -> bool:
    if not silent and (unread := _IN_PARENTHESES.match(state.src, state.pos, state.posMax)):
        state.env["faults"].append(
            Phrase("{text} is shown as text. For a formula, write it between $ signs.", text=_brief(unread[0]))
        )
    for markup, pattern in (("$$", _DISPLAYED), ("$", _INLINE)):
        if found := pattern.match(state.src, state.pos, state.posMax):
            if not silent:
                token = state.push("formula", "math", 0)
                token.content = found[1]
                token.markup = markup
            state.pos = found.end()
            return True
    return False


def _read_formula_lines(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Reads the lines from `$$` to `$$` before Markdown's other rules can take `+ x` for a list, or `=` for a
    heading.
    """
    if state.is_code_block(start) or not state.src.startswith("$$", state.bMarks[start] + state.tShift[start]):
        return False
    lines = []
    for number in range(start, end):
        lines.append(line := state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].rstrip())
        if not line or "$" in (line[2:] if number == start else line):
            break
    if not (found := _DISPLAYED.fullmatch("\n".join(lines))):
        return False
    if not silent:
        token = state.push("formula", "math", 0)
        token.content = found[1]
        token.markup = "$$"
        state.line = start + len(lines)
    return True


_markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
_markdown.inline.ruler.before("escape", "formula", _read_inline_formula)
_markdown.block.ruler.before("table", "formula", _read_formula_lines, {"alt": ["paragraph", "blockquote", "list"]})
