"""Signing up, logging in, and the site's forms."""

import re
from datetime import timedelta

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import select, update

from kerneljudge_app.http.main import create_app
from kerneljudge_app.http.web.forms import local_path
from kerneljudge_app.store import credentials
from kerneljudge_app.store.models import Attempt, Login, Pass, User, now

PASSWORD = "correct 马 battery"


def send_form(http, action, back="/login", **fields):
    token = re.search(r'name="csrf" value="(\w+)"', http.get("/login").text)[1]
    return http.post(action, data={"csrf": token, "back": back, **fields}, follow_redirects=False)


def who(http):
    return http.get("/api/v1/me").json().get("name")


def code_of(link):
    return link.json()["page"].rpartition("=")[2]


@pytest.fixture
def site(settings, store):
    def open_site(signup="open", **options):
        return TestClient(create_app(settings.model_copy(update={"signup": signup}), store.engine), **options)

    return open_site


def test_sign_up_is_open_by_invitation_or_closed(site, store):
    (boss,) = store.people("boss")

    def signs_up(policy, name, code=""):
        body = {"name": name, "password": PASSWORD, "code": code}
        return site(policy).post("/api/v1/signup", json=body).status_code

    code = code_of(site().post("/api/v1/invitations", json={"uses": 2}, headers=boss))
    assert [signs_up(policy, policy) for policy in ("open", "invitation", "closed")] == [201, 403, 403]
    assert [signs_up("closed", "a", code), signs_up("invitation", "OPEN", code)] == [403, 422]
    assert [signs_up("invitation", name, code) for name in "abc"] == [201, 201, 403]
    assert site().post("/api/v1/invitations", json={"role": "organizer"}, headers=boss).status_code == 403
    with store.sessions() as session:
        assert session.scalar(select(User.password_hash).filter_by(name="a")).startswith("$argon2id$")


def test_the_first_admins_link_works_once_and_only_while_there_is_none(site, store):
    first, second = (store.do(credentials.invite, None, "admin", 1).page.rpartition("=")[2] for _ in range(2))
    http = site("closed")
    assert send_form(http, "/signup", name="内核", password=PASSWORD, code=first).status_code == 303
    assert http.get("/api/v1/me").json()["role"] == "admin"
    assert {site().get(f"/signup?code={code}").status_code for code in (first, second)} == {403}


def test_a_session_begins_with_a_new_cookie_and_ends_on_the_server(site, store):
    http = site(base_url="https://testserver")
    http.get("/login")
    planted = http.cookies["kerneljudge_session"]
    answer = send_form(http, "/signup", name="a", password=PASSWORD, next="/contests")
    assert (answer.headers["Location"], who(http)) == ("/contests", "a")
    assert all(flag in answer.headers["Set-Cookie"] for flag in ("HttpOnly", "SameSite=lax", "Secure"))
    secret = http.cookies["kerneljudge_session"]
    assert [who(site(cookies={"kerneljudge_session": each})) for each in (planted, secret)] == [None, "a"]
    send_form(http, "/logout")
    assert who(site(cookies={"kerneljudge_session": secret})) is None
    send_form(http, "/login", name=" A ", password=PASSWORD)
    assert who(http) == "a"
    store.do(lambda db: db.execute(update(Login).values(created_at=now() - timedelta(days=31))))
    assert http.get("/account", follow_redirects=False).headers["Location"] == "/login?next=%2Faccount"


def test_a_cookie_alone_changes_nothing(site):
    send_form(http := site(), "/signup", name="a", password=PASSWORD)
    own, others = (re.search(r'name="csrf" value="(\w+)"', each.get("/login").text)[1] for each in (http, site()))
    for data, headers in [({}, {}), ({"csrf": others}, {}), ({"csrf": own}, {"Sec-Fetch-Site": "same-site"})]:
        assert http.post("/account/tokens", data=data, headers=headers).status_code == 403
    assert (http.post("/api/v1/tokens").status_code, http.get("/api/v1/tokens").json()) == (401, [])
    assert "kj_" in http.post("/account/tokens", data={"csrf": own, "back": "/account"}).text


@pytest.mark.parametrize(
    "path", ["//evil.example", "/\\evil.example", "https://evil.example", "/\t/evil.example", None]
)
def test_no_form_leads_off_the_site(path):
    assert (local_path(path), local_path("/problems?tag=a")) == ("/", "/problems?tag=a")


def test_guessing_is_throttled_by_address_and_the_lock_passes(site, store):
    send_form(site(), "/signup", name="a", password=PASSWORD)

    def log_in(password, address="192.0.2.1", name="a"):
        return site(client=(address, 1)).post("/api/v1/login", json={"name": name, "password": password})

    assert log_in("wrong").text == log_in("wrong", name="nobody").text
    assert [log_in("wrong").status_code for _ in range(10)] == [403] * 9 + [429]
    assert 800 < int(log_in(PASSWORD).headers["Retry-After"]) <= 900
    assert log_in(PASSWORD, "192.0.2.2").json()["token"].startswith("kj_")
    store.do(lambda db: db.execute(update(Attempt).values(created_at=now() - timedelta(minutes=16))))
    assert log_in(PASSWORD).status_code == 201


def test_a_reset_link_works_once_ends_other_sessions_and_is_not_for_ones_betters(site, store):
    boss, root = store.people("boss", "root")
    send_form(old := site(), "/signup", name="a", password=PASSWORD)
    stale, code = (code_of(site().post("/api/v1/resets", json={"user": "a"}, headers=boss)) for _ in range(2))
    assert send_form(new := site(), "/password", code=stale, password="another one").status_code == 403
    assert send_form(new, "/password", code=code, password="short").status_code == 422
    assert [send_form(new, "/password", code=code, password="another one").status_code for _ in range(2)] == [303, 403]
    assert (who(old), who(new), send_form(old, "/login", name="a", password=PASSWORD).status_code) == (None, "a", 403)
    assert site().post("/api/v1/resets", json={"user": "root"}, headers=boss).status_code == 403
    kept = code_of(site().post("/api/v1/resets", json={"user": "a"}, headers=boss))
    site().put("/api/v1/roles", json={"user": "a", "role": "admin"}, headers=root)
    assert site().get(f"/password?code={kept}").status_code == 403  # or the organizer could have become an admin
    late = code_of(site().post("/api/v1/resets", json={"user": "a"}, headers=root))
    store.do(lambda db: db.execute(update(Pass).values(expires_at=now())))
    assert site().get(f"/password?code={late}").status_code == 403


def test_a_token_logs_in_until_there_is_a_password_and_a_suspension_stops_both(site, store):
    token, (root,) = store.token("a"), store.people("root")
    send_form(http := site(), "/login", name="a", password=token)
    assert send_form(http, "/account/password", new=PASSWORD).status_code == 303
    assert send_form(http, "/account/password", old="wrong", new="another one").status_code == 403
    assert send_form(site(), "/login", name="a", password=token).status_code == 403
    for name, code in [("a", 200), ("root", 409)]:
        assert (
            site().put("/api/v1/suspensions", json={"user": name, "is_suspended": True}, headers=root).status_code
            == code
        )
    assert (who(http), who(site(headers={"Authorization": f"Bearer {token}"}))) == (None, None)
    assert "suspended" in send_form(site(), "/login", name="a", password=PASSWORD).text


def test_a_refused_form_comes_back_with_its_reason_and_what_was_typed_but_no_password(site):
    http = site()
    again = send_form(http, "/signup", "/signup", name='"><b>', password="hunter2")
    assert (again.status_code, "A password has 8" in again.text, "hunter2" in again.text) == (422, True, False)
    assert 'value="&#34;&gt;&lt;b&gt;"' in again.text
    again = send_form(http, "/problems/softmax/submit", "/problems/softmax", source="my work")
    assert (again.status_code, "no longer logged in" in again.text, "my work</textarea>" in again.text) == (
        401,
        True,
        True,
    )
