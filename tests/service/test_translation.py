"""The site in other languages."""

import re
from string import Formatter

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import select

from kerneljudge.contract import Withheld
from kerneljudge.contract.messages import Message
from kerneljudge_app.http.web import translation
from kerneljudge_app.store import erasure, users
from kerneljudge_app.store.models import StoredResult
from tests import catalogues
from tests.service.cup import Cup
from tests.service.store import result
from tests.service.test_access import log_in
from tests.service.test_accounts import send_form
from tests.service.test_live import quick_sweeps, service, stream  # noqa: F401
from tests.service.world import ESCAPES, HOSTILE, MARKUP

CHINESE = {"Accept-Language": "zh-CN,zh;q=0.9,en;q=0.8"}
on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)


def language(answer):
    (tag,) = re.findall(r'<html lang="(.*?)"', answer.text)
    assert answer.headers["Content-Language"] == tag
    return tag


def as_user(http, store, name):
    http.cookies["kerneljudge_session"] = store.do(log_in, name)


@on_sqlite
def test_the_browsers_most_wanted_language_that_the_site_has_is_used(http):
    wanted = {
        "": "en",
        "zh": "zh",
        "ZH-hans-CN": "zh",
        "en-US,en;q=0.9,zh-CN;q=0.8": "en",
        "en; q=0.5, zh-TW ;q=0.7": "zh",
        "fr,zh;q=0.1": "zh",
        "zh;q=0,fr": "en",
        "zh;q=x,;,*": "en",
        "../zh": "en",
    }
    assert {each: language(http.get("/login", headers={"Accept-Language": each})) for each in wanted} == wanted


@on_sqlite
def test_the_switch_outranks_the_browser_and_is_remembered(http):
    page = http.get("/problems?search=soft", headers=CHINESE)
    (link,) = re.findall(r'href="([^"]*)" lang="en"', page.text)
    assert link == "/problems?search=soft&amp;lang=en"
    switched = http.get(link.replace("&amp;", "&"), headers=CHINESE)
    assert "lang=en" not in switched.text.replace("lang%3D", "lang=")  # or a later switch would be undone
    assert language(http.get("/problems?lang=zh", headers={"X-Refresh": "yes"})) == "zh"  # an older tab
    assert language(http.get("/problems?lang=../zh", headers=CHINESE)) == "en"


@on_sqlite
def test_refusals_and_notices_are_translated_on_pages_and_stay_english_for_programs(http, store):
    cup = Cup(http, store, "a", team_size=2)
    http.headers.update(CHINESE)
    absent = http.get(f"/contests/{{x}}%25s{MARKUP}").text
    assert "比赛 &#39;{x}%s&lt;img" in absent and MARKUP not in absent
    assert http.get("/api/v1/contests/no").json() == {"detail": "There is no contest 'no'."}
    as_user(http, store, "a")
    assert "最多 200 个字符" in send_form(http, "/proposals", title="t" * 201, reference="r", solution="s").text
    assert "文件为空" in send_form(http, "/proposals", title="t", reference="\ufeff", solution="s").text
    send_form(http, "/contests/cup/enter", team="Title")
    entered = http.get("/contests/cup").text
    assert "报名成功" in entered and "<bdi>Title</bdi>" in entered  # A user's text is not looked up in the catalogue.
    assert cup.standings()["rows"][0]["team"] == "Title"


def test_streams_in_two_languages_do_not_mix(tmp_path, quick_sweeps):  # noqa: F811
    with service(tmp_path) as (http, store):
        cup, path = Cup(http, store, "a").enter_all(), "/contests/cup/standings"
        with stream(http, path) as english, stream(http, f"{path}?lang=zh") as chinese:
            for time_us in (50, 25):
                tables = [next(events)["parts"]["standings"] for events in (english, chinese)]
                assert [("Rank" in each, "名次" in each) for each in tables] == [(True, False), (False, True)]
                cup.send("a", time_us)
        with stream(http, f"/submissions/{store.submit().public_id}", **CHINESE) as events:
            assert "排在队列第 1 位" in next(events)["parts"]["progress"]


def test_a_verdict_is_translated_from_its_code_whose_parameters_are_as_private_as_it(http, store):
    (owner,) = store.people("owner")
    said = {"message": Message("missing_module", module=HOSTILE).at(line=1), "line": 1}
    said["warnings"] = [Message("dropped_flags", flags="-DSECRET")]
    said["withheld"] = Withheld(message=Message("exception", type="E", text="HIDDEN"))
    path = f"/submissions/{store.judged('owner', result('unsupported', **said)).public_id}"
    old = f"/submissions/{store.judged('owner', result('invalid', message='The file is empty.')).public_id}"
    own, public = (http.get(f"/api/v1{path}", headers=each | CHINESE).json()["result"] for each in (owner, {}))
    assert (own["code"], own["parameters"]) == ("missing_module", {"module": HOSTILE, "line": 1})
    assert own["message"].startswith("Line 1: The file imports") and "HIDDEN" not in str(own)
    assert (public["code"], public["parameters"], public["warning_codes"]) == ("private", {}, [])
    assert "详情仅提交者本人可见" in TestClient(http.app).get(path, headers=CHINESE).text
    as_user(http, store, "owner")
    page = http.get(path, headers=CHINESE).text
    assert "第 1 行：文件导入了" in page and '"fault">文件导入了' in page and "编译选项：-DSECRET" in page  # noqa: RUF001
    assert MARKUP not in page and not set(page) & set(ESCAPES[0] + ESCAPES[-1])
    assert "The file is empty." in http.get(old, headers=CHINESE).text  # as 0.1.0 stored it, with no code


@on_sqlite
def test_deleting_an_account_removes_the_parameters_with_the_messages(store):
    quoted = Message("syntax_error", error="SECRET").with_hints(Message("lie_within", slices="SECRET"))
    sent = store.judged("gone", result("invalid", message=quoted, warnings=[Message("dropped_flags", flags="SECRET")]))
    store.do(lambda db: erasure.erase(db, users.find_user(db, "gone")))
    (body,) = store.do(lambda db: db.scalars(select(StoredResult.body)).all())
    assert "SECRET" not in str(body)
    assert store.job(sent.public_id)[1].code == "account_deleted"


def placeholders(template):
    """All that a translation must keep as it is."""
    fields = {field[1:] for field in Formatter().parse(template) if field[1] is not None}
    markup = re.findall(r"</?(?:a|b|bdi|code|span|strong|time)\b[^>]*>", template)
    return fields, set(re.findall(r"%\(\w+\)s|%%", template)), sorted(markup)


@pytest.mark.parametrize("tag", sorted(set(translation.languages()) - {"en"}))
def test_a_translation_keeps_its_placeholders_and_markup_and_adds_none(tag):
    for entry in list(catalogues.read(tag))[1:]:
        english = entry.id[1] if entry.pluralizable else entry.id
        for text in filter(None, entry.string if entry.pluralizable else [entry.string]):
            assert placeholders(text) == placeholders(english), english
            # A template's translation is not escaped, and may stand in an attribute.
            assert [text.count(mark) for mark in '"<>%'] == [english.count(mark) for mark in '"<>%'], english
