"""Statements and titles in several languages."""

import re

import pytest

from kerneljudge.contract import Package, ProblemError, bundled_problems
from kerneljudge.contract.files import package_files, parse_package
from kerneljudge.statements import statement_remarks
from kerneljudge_app.store import problems
from tests.samples import problem
from tests.service.test_accounts import send_form
from tests.service.test_translation import CHINESE, as_user, on_sqlite
from tests.service.world import MARKUP


def folder(**statements):
    files = package_files(Package(problem=problem()))
    return files | {f"statement{name}.md": text.encode() for name, text in statements.items()}


def test_translations_are_read_however_their_files_are_named_and_keep_the_version():
    texts = {
        "": "Add.",
        ".ZH_cn": "\ufeff\r\n# 加法 \r\n\r\n![图](a.svg) $\\frac{1$",
        ".fr": "#1",
        ".de": " ",
        ".old": "x",
    }
    package = parse_package("small", folder(**texts) | {"a.svg": b"<svg/>"})
    assert {tag: (each.title, each.statement) for tag, each in package.problem.translations.items()} == {
        "zh-cn": ("加法", "![图](a.svg) $\\frac{1$"),
        "fr": (None, "#1"),
    }
    assert (package.problem.version, list(package.pictures)) == (problem().version, ["a.svg"])
    assert parse_package("small", package_files(package)) == package
    assert [remark.message[:31] for remark in statement_remarks(package)] == ["statement.zh-cn.md: The formula"]
    with pytest.raises(ProblemError, match="are the same name"):
        parse_package("small", folder(**{".zh-CN": "a", ".zh_CN": "b"}))


@on_sqlite
def test_a_reader_gets_the_statement_and_title_in_their_language_and_an_organizer_edits_it(http, store):
    store.do(
        problems.publish, parse_package("small", folder(**{"": "ORIGINAL", ".zh-CN": f"# 加{MARKUP}\n译文"})).problem
    )

    def shown(query="", **headers):
        page = http.get(f"/problems/small{query}", headers=headers).text
        return re.search(r'class="prose".*?<p>(.*?)</p>', page)[1]

    assert [shown(), shown(**CHINESE), shown("?statement=zh-cn"), shown("?statement=original", **CHINESE)] == [
        *("ORIGINAL", "译文"),
        *("译文", "ORIGINAL"),
    ]
    assert ">加&lt;img" in http.get("/problems?search=加", headers=CHINESE).text
    assert [each["title"] for each in http.get("/api/v1/problems", headers=CHINESE).json()] == ["Small", "Softmax"]
    store.token("boss", "organizer")
    as_user(http, store, "boss")
    editor = "/organize/problems/small/statement"
    send_form(http, editor, translation="zh-cn", statement="新译文", latest=1)
    assert (shown(), shown(**CHINESE)) == ("ORIGINAL", "新译文")
    send_form(http, editor, translation="zh-cn", statement="", latest=2)
    assert shown(**CHINESE) == "ORIGINAL"
    assert send_form(http, editor, translation="../x", statement="x", latest=3).status_code == 422


def test_each_bundled_problem_is_in_chinese_with_the_same_formulas_names_and_pictures():
    def facts(text):
        return set(re.findall(r"\$\$.*?\$\$|\$.*?\$|`.*?`|\]\(.*?\)|\d+,\d{3}", text, re.DOTALL))

    for each in bundled_problems():
        chinese = each.translations["zh"]
        assert chinese.title and facts(chinese.statement) == facts(each.statement), each.slug
