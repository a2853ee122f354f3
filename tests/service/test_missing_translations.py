"""No page in Chinese shows a missing translation."""

import ast
import re
from html.parser import HTMLParser
from pprint import pformat

import httpx
import pytest
from jinja2 import Environment, nodes

from kerneljudge.contract import load_problem
from kerneljudge_app.http.web import translation
from tests import catalogues
from tests.service.hosting import hosted
from tests.service.store import CPU, GPU
from tests.service.test_access import log_in
from tests.service.test_pages import all_pages
from tests.service.world import HOSTILE, MARKUP, populate

# What Chinese, too, writes in Latin letters.
NAMES = "kerneljudge UTC CPU GPU CUDA PTX SASS Python PyTorch Triton JAX GitHub Windows GiB MB TB TFLOP cpu cuda"
# What the users of the test's world have written.
WRITTEN = (HOSTILE, ascii(HOSTILE)[1:-1], MARKUP, GPU.device_name, CPU.device_name, "The Cup", "A message.")
WRITTEN += ("w" * 64, "on-time", "host:1", "cup", "small", "It is faster than the memory.")
WRITTEN += ("[a](javascript:alert(1))", "http://b.example/b")


class Prose(HTMLParser):
    """Collects the text that a page shows or speaks, but for code and what is marked as a user's or as English."""

    LITERAL = {"bdi", "code", "pre", "textarea", "math", "script", "style"}
    SPOKEN = {"alt", "title", "placeholder", "aria-label", "data-confirm", "data-too-large", "data-text", "data-days"}

    def __init__(self, html):
        super().__init__()
        self.texts, self._literals = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag in self.LITERAL or given.get("lang") == "en" or tag in self._literals[-1:]:
            self._literals.append(tag)
        if not self._literals:
            self.texts += [value for name, value in given.items() if name in self.SPOKEN and value]

    def handle_endtag(self, tag):
        if tag in self._literals[-1:]:
            self._literals.pop()

    def handle_data(self, data):
        if not self._literals:
            self.texts.append(data)


def english_in(html, known=(), written=()):
    """Returns the texts with a word that is not `known`."""
    found = set()
    for text in Prose(html).texts:
        rest = text
        for each in sorted(written, key=len, reverse=True):
            rest = rest.replace(each, " ")
        words = re.findall(r"[A-Za-z0-9_]+", re.sub(r"\{\w+\}", "", rest))
        if any(re.fullmatch("[A-Za-z]{2,}", word) and word not in known for word in words):
            found.add(text.strip())
    return found


def test_the_search_for_english_finds_it_in_text_and_attributes_but_not_in_code():
    page = '<p title="Tied">排名 <b>Rank</b><code>def f</code><i lang="en"><i>a</i> log</i> GPU</p><p>Next</p>'
    assert english_in(page, {"GPU"}) == {"Tied", "Rank", "Next"}


@pytest.mark.parametrize("tag", sorted(set(translation.languages()) - {"en"}))
def test_all_marked_text_is_translated(tag):
    entries = list(catalogues.updated(tag))[1:]
    missing = [
        each.id for each in entries if each.fuzzy or not all(each.string if each.pluralizable else [each.string])
    ]
    assert len(entries) > 1000
    assert missing == [], f"Run `python -m tests.catalogues {tag}`, and translate these."


def test_no_template_has_text_that_is_not_marked():
    """This reaches the branches that no page of the next test does."""
    found = {}
    for path in catalogues.TEMPLATES:
        tree = Environment(extensions=["jinja2.ext.i18n"]).parse(path.read_text())
        for block in tree.find_all(nodes.Block):
            block.body = [] if block.name == "live" else block.body  # It holds attributes.
        html = " ".join(node.data for node in tree.find_all(nodes.TemplateData))
        calls = [call for call in tree.find_all(nodes.Call) if re.search("^_$|gettext", getattr(call.node, "name", ""))]
        marked = {id(argument) for call in calls for argument in call.args}
        strings = [
            node.value for node in tree.find_all(nodes.Const) if id(node) not in marked and type(node.value) is str
        ]
        sentences = [text for text in strings if re.match(r"[A-Z][a-z]+\b|[ ,]*[a-z]+ [a-z]+ ", text)]
        if english := english_in("<p>".join([html, *sentences]), NAMES.split()):
            found[path.name] = english
    assert not found, pformat(found, width=200)


def test_no_script_has_text_of_its_own():
    keys = {"Shift", "Escape", "Enter", "Tab"}
    for path in translation.LOCALES.with_name("static").glob("*.js"):
        assert set(re.findall(r'["`]([A-Z][a-z]+\b[^"`\n]*)["`]', path.read_text())) <= keys, path.name


def test_no_refusal_or_notice_is_put_together_where_a_catalogue_cannot_see_it():
    built = [
        f"{path.name}:{call.lineno}"
        for path in catalogues.SOURCES
        for name, call in catalogues.calls_in(path)
        for template in catalogues.templates_of(name, call)
        if isinstance(template, ast.JoinedStr | ast.BinOp)
    ]
    assert not built, " ".join(built)


def test_no_page_in_chinese_shows_english(tmp_path):
    in_translations = " ".join(str(each.string) for each in list(catalogues.read("zh"))[1:])
    known = {*NAMES.split(), *re.findall("[A-Za-z]+", re.sub(r"<.*?>|\{.*?\}|%\(\w+\)s|`.*?`", "", in_translations))}
    slugs = ("matmul", "evonorm", "lu_pivoted")
    for problem in map(load_problem, ("softmax", *slugs)):
        known |= {problem.slug, *(word for case in problem.manifest.cases for word in case.name.split("-"))}
        known |= {*re.findall("[A-Za-z]+", re.sub(r"(?s)`.*?`|\$+.*?\$+", "", problem.statement_text("zh")))}
    found = {}
    with hosted(tmp_path, signup="open") as (url, store), httpx.Client(base_url=url, follow_redirects=True) as http:
        store.publish(*slugs)
        _, paths = populate(url, store)
        http.headers["Accept-Language"] = "zh-CN"
        for name in (None, "内核", "root"):
            if name:
                http.cookies.clear()
                http.cookies["kerneljudge_session"] = store.do(log_in, name)
            for path in all_pages(paths):
                page = http.get(path)
                assert '<html lang="zh">' in page.text or "html" not in page.headers["Content-Type"], path
                if "html" in page.headers["Content-Type"]:
                    found |= dict.fromkeys(english_in(page.text, known, WRITTEN), path)
    assert not found, pformat(found, width=200)
