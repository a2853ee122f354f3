"""Finds the text that is marked for translation.

`python -m tests.catalogues TAG` brings the catalogue of that language up to date, or starts one.
"""

import ast
import importlib
import pkgutil
import sys
from enum import StrEnum
from http import HTTPStatus
from pathlib import Path

from babel import Locale
from babel.messages import Catalog
from babel.messages.pofile import read_po, write_po
from jinja2 import Environment, nodes
from jinja2.ext import extract_from_ast

from kerneljudge import contract
from kerneljudge.contract import codes
from kerneljudge_app.http.web.translation import LOCALES
from kerneljudge_app.store import refusals
from kerneljudge_app.store.models import Priority

ROOT = Path(__file__).parents[1]
TEMPLATES = sorted(LOCALES.with_name("templates").rglob("*.html"))
SOURCES = sorted(path for folder in ("app", "kerneljudge", "worker") for path in (ROOT / folder).rglob("*.py"))
REFUSALS = {name for name, each in vars(refusals).items() if isinstance(each, type) and issubclass(each, Exception)}
# The functions that take a template, with its place among their arguments.
MARKERS = {
    **dict.fromkeys((*REFUSALS, "BadName", "Phrase"), 0),
    **dict.fromkeys(("done", "show_once", "HTTPException"), 1),
    **dict.fromkeys(("audit.record", "audit.commit"), 2),
}
_UNTRANSLATED_ENUMS = {"DeviceKind", "Family", "Precision", "RemarkKind", "Scoring", "SubmissionFormat"}
_WORDS = (
    "easy",
    "medium",
    "hard",
    "working",
    "unhealthy",
    "gone",
    "skipped",
    *(each.name.lower() for each in Priority),
)
_STATUSES = (400, 401, 403, 404, 405, 409, 413, 422, 429, 503)
# Python 3.13 renames these two.
_OTHER_PHRASES = ("Request Entity Too Large", "Content Too Large", "Unprocessable Entity", "Unprocessable Content")


def marked():
    catalogue = Catalog()
    for path in TEMPLATES:
        tree = Environment(extensions=["jinja2.ext.i18n"]).parse(path.read_text())
        for _, function, given in extract_from_ast(tree):
            given = [given] if isinstance(given, str) else [each for each in given if each]
            context = given.pop(0) if "pgettext" in function else None
            _add(catalogue, tuple(given[:2]) if function.startswith("n") else given[0], path.name, context)
        for call in tree.find_all(nodes.Call):
            if "badge" in (getattr(call.node, "attr", None), getattr(call.node, "name", None)):
                for word in _jinja_texts(call.args[0]):
                    _add(catalogue, word, path.name)
    for path in SOURCES:
        for name, call in calls_in(path):
            if name == "Plural" and all(isinstance(each, ast.Constant) for each in call.args[:2]):
                _add(catalogue, (call.args[0].value, call.args[1].value), path.name)
            for template in templates_of(name, call):
                if isinstance(template, ast.Constant):
                    _add(catalogue, template.value, path.name)
    for template in (*codes.TEMPLATES.values(), *codes.FRAMES):
        _add(catalogue, template, "codes.py")
    for word in (*_WORDS, *_states()):
        _add(catalogue, word, "a state")
        _add(catalogue, word.replace("_", " "), "a state")
    for tag in sorted({tag for problem in contract.bundled_problems() for tag in problem.manifest.tags}):
        _add(catalogue, tag, "a bundled problem's tag", "tag")
    for phrase in (*(HTTPStatus(code).phrase for code in _STATUSES), *_OTHER_PHRASES):
        _add(catalogue, phrase, "an HTTP status")
    return catalogue


def calls_in(path):
    calls = [node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Call)]
    named = [(ast.unparse(call.func), call) for call in calls if isinstance(call.func, ast.Name | ast.Attribute)]
    return sorted(named, key=lambda pair: pair[1].lineno)


def templates_of(name, call):
    """Returns the expressions that a call may be given as its template."""
    return _branches(call.args[MARKERS[name]]) if len(call.args) > MARKERS.get(name, len(call.args)) else []


def _branches(node):
    return [*_branches(node.body), *_branches(node.orelse)] if isinstance(node, ast.IfExp) else [node]


def _jinja_texts(node):
    match node:
        case nodes.CondExpr():
            return [*_jinja_texts(node.expr1), *_jinja_texts(node.expr2)]
        case nodes.Or():
            return [*_jinja_texts(node.left), *_jinja_texts(node.right)]
    return [node.value] if isinstance(node, nodes.Const) else []


def _states():
    for module in pkgutil.iter_modules(contract.__path__, "kerneljudge.contract."):
        for name, each in vars(importlib.import_module(module.name)).items():
            if isinstance(each, type) and issubclass(each, StrEnum) and name not in _UNTRANSLATED_ENUMS:
                yield from (member.value for member in each)


def _add(catalogue, template, origin, context=None):
    if template:
        catalogue.add(template, auto_comments=[origin], context=context)


def read(tag):
    with (LOCALES / f"{tag}.po").open("rb") as file:
        return read_po(file)


def write(tag, catalogue):
    with (LOCALES / f"{tag}.po").open("wb") as file:
        write_po(file, catalogue, width=120, ignore_obsolete=True)


def updated(tag):
    if (LOCALES / f"{tag}.po").exists():
        catalogue = read(tag)
    else:
        locale = Locale.parse(tag, sep="-")
        comment = f"# kerneljudge in {locale.english_name}."
        catalogue = Catalog(locale=locale, project="kerneljudge", header_comment=comment, fuzzy=False)
    catalogue.update(marked(), no_fuzzy_matching=True, update_creation_date=False)
    return catalogue


if __name__ == "__main__":
    write(sys.argv[1], updated(sys.argv[1]))
