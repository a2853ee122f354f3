"""What holds for every form of the site: it is acted on once, and nothing that was typed is lost."""

import html
import re
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from fastapi.testclient import TestClient
from sqlalchemy import func, select

from kerneljudge.contract import MAX_SOURCE_BYTES
from kerneljudge.contract.archives import pack
from kerneljudge_app.http.main import create_app
from kerneljudge_app.http.middleware import FORM_EXCESS_BYTES
from kerneljudge_app.store.models import OneTimeLink, Proposal, SentForm, Submission, Token, User
from tests.service.hosting import hosted
from tests.service.store import rules
from tests.service.test_access import RULES
from tests.service.test_accounts import PASSWORD, send_form, who

PROBLEM, SUBMIT = "/problems/softmax", "/problems/softmax/submit"
on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)


def form_on(http, path, **typed):
    """Returns what a browser would send from that page."""
    hidden = re.findall(r'name="(csrf|back|once|label-\w+)" value="([^"]*)"', http.get(path).text)
    return {name: html.unescape(value) for name, value in hidden} | typed


def count(store, table):
    return store.do(lambda db: db.scalar(select(func.count()).select_from(table)))


@pytest.fixture
def app(settings, store):
    return create_app(settings.model_copy(update={"signup": "open"}), store.engine)


@pytest.fixture
def root(app, store):
    with TestClient(app) as http:
        send_form(http, "/login", name="root", password=store.token("root", "admin"))
        yield http


def test_a_form_that_is_sent_several_times_at_once_is_acted_on_once_and_all_get_its_answer(root, store):
    forms = [
        (Submission, PROBLEM, SUBMIT, {"source": "pass"}),
        (Proposal, "/proposals/new", "/proposals", {"title": "t", "reference": "r", "solution": "s"}),
        (Token, "/account", "/account/tokens", {}),
        (OneTimeLink, "/organize/users", "/organize/users/invite", {}),
    ]
    for table, path, action, typed in forms:
        form, before = form_on(root, path, **typed), count(store, table)
        with ThreadPoolExecutor(3) as pool:
            sent = [pool.submit(root.post, action, data=form, follow_redirects=False) for _ in range(3)]
        answers = {(each.result().headers["Location"], each.result().headers.get("Set-Cookie")) for each in sent}
        assert (len(answers), count(store, table)) == (1, before + 1), action
        root.post(action, data=form_on(root, path, **typed))
        assert count(store, table) == before + 2, action


@on_sqlite
def test_a_form_that_was_edited_or_has_another_file_is_no_repeat(root, store):
    form = form_on(root, PROBLEM)
    for content in (b"a = 1", b"a = 2", b"a = 2"):
        root.post(SUBMIT, data=form, files={"file": ("k.py", content)})
    assert store.do(lambda db: db.scalars(select(Submission.source)).all()) == ["a = 1", "a = 2"]


@on_sqlite
def test_a_repeated_sign_up_logs_in_its_own_browser_and_no_other(app, store):
    first, other = TestClient(app), TestClient(app)
    form, before = form_on(first, "/signup", name="a", password=PASSWORD), dict(first.cookies)
    first.post("/signup", data=form)
    missed_the_answer = TestClient(app, headers={"Cookie": f"kerneljudge_session={before['kerneljudge_session']}"})
    other.get("/login")
    answers = [each.post("/signup", data=form, follow_redirects=False) for each in (first, missed_the_answer, other)]
    assert ([each.status_code for each in answers], count(store, User)) == ([303] * 3, 1)
    secret = first.cookies["kerneljudge_session"]
    assert [each.cookies.get("kerneljudge_session") for each in answers] == [None, secret, None]
    assert (who(first), who(other)) == ("a", None)
    assert secret not in store.do(lambda db: db.scalar(select(SentForm.answer)))


@on_sqlite
def test_a_password_link_is_shown_once_and_outlasts_a_reload(root, store):
    store.token("a")
    shown = root.post("/organize/users/reset", data=form_on(root, "/organize/user?name=a", user="a"))
    link = re.search(r'class="secret">([^<]+)', shown.text)[1]
    assert (shown.request.method, link in root.get(shown.url).text, root.get(link).status_code) == ("GET", False, 200)


@on_sqlite
def test_a_forms_address_leads_to_a_page(root):
    actions = [route.split()[1] for route in RULES if route.startswith("POST") and "/api/" not in route]
    for action in actions:
        assert root.get(re.sub(r"{\w+}", "1", action)).status_code != 405, action
    assert [root.get(action).url.path for action in (SUBMIT, "/account/tokens/1/revoke")] == [PROBLEM, "/account"]


@on_sqlite
def test_a_refused_form_comes_back_with_its_reason_and_what_was_typed_but_no_password(app):
    again = send_form(TestClient(app), "/signup", "/signup", name='"><b>', password="hunter2")
    assert (again.status_code, "A password has 8" in again.text, "hunter2" in again.text) == (422, True, False)
    assert 'value="&#34;&gt;&lt;b&gt;"' in again.text


@on_sqlite
@pytest.mark.parametrize(
    ("fields", "file_bytes", "code", "reason"),
    [
        ({"csrf": "old"}, 1, 403, "out of date"),
        ({}, 2 * MAX_SOURCE_BYTES, 413, "limit of 1 MiB"),
        ({}, 2 * FORM_EXCESS_BYTES, 413, "limit of 1 MiB"),
        ({"entry": "x" * 2 * MAX_SOURCE_BYTES}, 1, 413, "limit of 1 MiB"),
    ],
)
def test_a_form_that_is_out_of_date_or_too_large_keeps_its_text_and_its_user(
    root, store, fields, file_bytes, code, reason
):
    form = form_on(root, PROBLEM, source="my work") | fields
    again = root.post(SUBMIT, data=form, files={"file": ("k.py", b"#" * file_bytes)})
    assert (again.status_code, count(store, Submission)) == (code, 0)
    assert all(each in again.text for each in (reason, "my work</textarea>", "Log out"))


@on_sqlite
@pytest.mark.parametrize("has_cookie", [True, False])
def test_what_was_typed_is_given_back_where_the_page_no_longer_has_the_form(root, has_cookie):
    form = form_on(root, "/proposals/new", title="My title", solution="my work")
    send_form(root, "/logout") if has_cookie else root.cookies.clear()
    again = root.post("/proposals", data=form)
    assert all(each in again.text for each in ("What you typed", "My title</textarea>", "my work</textarea>"))
    assert "Set-Cookie" not in again.headers


def test_an_aborted_upload_logs_no_error(tmp_path, caplog):
    with hosted(tmp_path) as (url, store):
        for path in (SUBMIT, "/api/v1/submissions"):
            with socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])), timeout=30) as connection:
                head = f"POST {path} HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer {store.token(path)}\r\n"
                head += "Content-Type: multipart/form-data; boundary=b\r\nExpect: 100-continue\r\n"
                connection.sendall(f"{head}Content-Length: 50000\r\n\r\n".encode())
                assert b"100 Continue" in connection.recv(100)
                connection.sendall(b"--b\r\n")
        assert httpx.get(f"{url}/problems").status_code == 200
    assert [record.getMessage() for record in caplog.records if record.exc_info] == []


@on_sqlite
def test_a_bad_slug_is_refused_in_words_wherever_one_is_typed(root, store):
    (boss,) = store.people("boss")
    bad = {"slug": "my cup!"}
    files = {"file": ("p.zip", pack({"problem.toml": b'title = "T"', "reference.py": b"N = 1"}))}
    root.post("/api/v1/proposals", json={"title": "t", "reference": "r", "solution": "s"}, headers=boss)
    moments = {"title": "T", "starts_at": "2030-01-01T00:00", "ends_at": "2030-01-02T00:00"}
    answers = [
        root.post("/api/v1/contests", json={"rules": rules(), **bad}, headers=boss),
        root.post("/api/v1/problems", data=bad, files=files, headers=boss),
        root.put("/api/v1/proposals/1/decision", json={"accept": True, **bad}, headers=boss),
        root.post("/organize/contests", data=form_on(root, "/organize/new-contest", **moments, **bad)),
        root.post("/publish", data=form_on(root, "/publish", **bad), files=files),
    ]
    for answer in answers:
        said = re.search(r'(?s)role="alert".*?</p>|"detail":.*', answer.text)[0]
        assert (answer.status_code, "letters, digits" in said, "[A-Z" in said) == (422, True, False), said
