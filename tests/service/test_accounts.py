"""Signing up, logging in, tokens, invitations and names."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import select, update

from kerneljudge_app.http.main import create_app
from kerneljudge_app.http.web.forms import local_path
from kerneljudge_app.store import credentials, passwords, queue, users
from kerneljudge_app.store.models import Attempt, Login, OneTimeLink, User, now
from tests.service.store import result
from tests.service.test_api import bearer, upload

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
    store.do(lambda db: db.execute(update(OneTimeLink).values(expires_at=now())))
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


def test_a_new_password_ends_every_token_that_the_old_one_could_have_led_to(site, store):
    from_the_host, (boss,) = store.token("a"), store.people("boss")
    send_form(http := site(), "/login", name="a", password=from_the_host)
    send_form(http, "/account/password", new=PASSWORD)

    def make_tokens(password):
        first = site().post("/api/v1/login", json={"name": "a", "password": password}).json()["token"]
        return [first, site().post("/api/v1/tokens", headers=bearer(first)).json()["token"]]

    def owners(tokens):
        return [who(site(headers=bearer(token))) for token in (from_the_host, *tokens)]

    assert owners(made := make_tokens(PASSWORD)) == ["a", "a", "a"]
    send_form(http, "/account/password", old=PASSWORD, new="another one")
    assert owners(made) == ["a", None, None]
    made = make_tokens("another one")
    code = code_of(site().post("/api/v1/resets", json={"user": "a"}, headers=boss))
    send_form(site(), "/password", code=code, password="a third one")
    assert owners(made) == ["a", None, None]


def test_a_log_in_that_is_overtaken_by_a_change_of_password_gets_no_token(site, store, monkeypatch):
    send_form(site(), "/signup", name="a", password=PASSWORD)

    def change_meanwhile(*_):
        store.do(lambda db: credentials.set_password(db, users.find_user(db, "a"), "another hash"))
        return True

    monkeypatch.setattr(passwords, "matches", change_meanwhile)
    assert site().post("/api/v1/login", json={"name": "a", "password": PASSWORD}).status_code == 403


def test_a_token_has_a_label_and_a_last_use(site):
    first = site().post("/api/v1/signup", json={"name": "a", "password": PASSWORD}).json()["token"]
    http = site(headers=bearer(first))
    http.post("/api/v1/tokens", json={"label": "The\u3000lab"})
    assert http.post("/api/v1/tokens", json={"label": "\x1b[31m"}).status_code == 422
    listed = [(each["label"], bool(each["last_used_at"])) for each in http.get("/api/v1/tokens").json()]
    assert listed == [("Made by signing up", True), ("The lab", False)]


def test_log_ins_that_wait_for_a_hash_hold_no_connection_and_keep_no_upload_waiting(site, store, monkeypatch):
    token, is_hashing, may_end = store.token("a"), threading.Semaphore(0), threading.Event()
    monkeypatch.setattr(passwords, "matches", lambda *_: is_hashing.release() or not may_end.wait(60))
    with site() as http, ThreadPoolExecutor(45) as pool:
        form = {"csrf": re.search(r'name="csrf" value="(\w+)"', http.get("/login").text)[1], "back": "/login"}
        bodies = [{"name": f"u{n}", "password": "wrong"} for n in range(45)]
        sent = [pool.submit(http.post, "/api/v1/login", json=body) for body in bodies[:25]]
        sent += [pool.submit(http.post, "/login", data=form | body) for body in bodies[25:]]
        try:
            assert is_hashing.acquire(timeout=30) and is_hashing.acquire(timeout=30)
            assert (upload(http, token).status_code, store.engine.pool.checkedout()) == (202, 0)
            assert not any(each.done() for each in sent)
        finally:
            may_end.set()
        assert {each.result().status_code for each in sent} == {403}


def test_sign_ups_that_come_at_once_all_succeed(site):
    with site("open") as http, ThreadPoolExecutor(45) as pool:
        bodies = [{"name": f"user {letter}{n}", "password": PASSWORD} for letter in "abcdefghk" for n in range(2, 7)]
        sent = [pool.submit(http.post, "/api/v1/signup", json=body) for body in bodies]
        assert {each.result().status_code for each in sent} == {201}


def test_invitations_are_listed_and_withdrawn_and_end_only_with_their_authors_power(site, store):
    boss, root = store.people("boss", "root")
    http = site("invitation")
    first, second = (http.post("/api/v1/invitations", json={"uses": 3}, headers=boss) for _ in range(2))
    for_admins = http.post("/api/v1/invitations", json={"role": "admin"}, headers=root).json()["id"]

    def withdraw(id):
        return http.delete(f"/api/v1/invitations/{id}", headers=boss).status_code

    def set_role(role, **more):
        return http.put("/api/v1/roles", json={"user": "boss", "role": role, **more}, headers=root)

    def works(link):
        return http.get(link.json()["page"]).status_code == 200

    assert [withdraw(id) for id in (first.json()["id"], first.json()["id"], for_admins)] == [200, 409, 403]
    listed = [(each["author"], each["uses_left"]) for each in http.get("/api/v1/invitations", headers=boss).json()]
    assert (listed, works(first)) == ([("root", 1), ("boss", 3)], False)
    assert [set_role(role).json()["links_withdrawn"] for role in ("organizer", "admin", "organizer")] == [0, 0, 0]
    assert (set_role("contestant", was="admin").status_code, works(second)) == (409, True)
    assert (set_role("contestant").json()["links_withdrawn"], works(second)) == (1, False)
    assert http.get("/api/v1/audit", headers=root).json()[0]["subject"].endswith("contestant; links withdrawn: 1")


@pytest.mark.parametrize(("method", "route"), [("POST", "cancellations"), ("PUT", "suspensions")])
def test_clearing_a_queue_or_suspending_cancels_that_users_submissions_alone(http, store, method, route):
    (boss,) = store.people("boss")
    sent = [store.judged("a", result()), store.submit("a"), store.submit("a")]
    lease = store.claim().lease
    sent.append(store.submit("b"))
    answer = http.request(method, f"/api/v1/{route}", json={"user": "a", "is_suspended": True}, headers=boss)
    assert (answer.json()["cancelled"], store.do(queue.renew, lease, 60)) == (2, False)
    assert [store.job(each.public_id)[0].state for each in sent] == ["done", "cancelled", "cancelled", "queued"]


def test_a_name_is_taken_as_people_type_it_unless_it_is_invisible_or_looks_like_another(site):
    def sign_up(name):
        answer = site().post("/api/v1/signup", json={"name": name, "password": PASSWORD}).json()
        return answer.get("user") or answer["detail"]

    typed = ["\u3000山田\u3000太郎 ", "alice", "Иван", "José", "Jose", "I ❤\ufe0f GPUs"]
    assert [sign_up(name) for name in typed] == ["山田 太郎", *typed[1:]]
    for name in ("\u0430lice", "aIice", "a1ice", "alice\ufe0f"):
        assert "looks too much like that of the user 'alice'" in sign_up(name)
    for blank in "\u200b\u3164\u2800\u034f\u17b4\u202e":
        assert f"cannot be seen (U+{ord(blank):04X}" in sign_up(f"bob{blank}")
    assert "already" in sign_up("山田  太郎")
    assert site().post("/api/v1/login", json={"name": typed[0], "password": PASSWORD}).status_code == 201
