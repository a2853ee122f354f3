"""Turns, limits, cancelling, and repeated uploads."""

import json
import re
import socket

import pytest
from fastapi.testclient import TestClient

from kerneljudge.contract import bare_problem
from kerneljudge_app.http.main import create_app
from kerneljudge_app.ops import server
from kerneljudge_app.store import batches, problems, queue, submissions, usage, users
from tests.service.hosting import hosted
from tests.service.store import GPU, result
from tests.service.test_api import bearer, upload


def limited(settings, store, **limits):
    return TestClient(create_app(settings.model_copy(update=limits), store.engine))


def fill_batch(store, name, count):
    with store.sessions.begin() as session:
        user = users.add_user(session, name)
        batch, version = batches.open_batch(session, user, "k"), problems.current_version(session, "softmax")
        for _ in range(count):
            submissions.submit(session, user, version.id, submissions.Upload(name), batch=batch)


def test_users_take_turns_and_a_newcomer_joins_the_round_being_served(store):
    for name in "aaaabb":
        store.submit(name, source=name)
    first = [store.claim().code.source for _ in range(2)]
    for name in "cc":
        store.submit(name, source=name)
    assert "".join(first + [claim.code.source for claim in iter(store.claim, None)]) == "ababcaca"


def test_a_job_that_cannot_run_does_not_hold_the_round_back(store):
    store.submit("stuck", device="An absent card")
    for _ in range(6):
        store.submit("a", source="a")
    for _ in range(3):
        assert store.do(queue.finish, store.claim().lease, result(), 1)
    store.claim()
    for name in "ccc":
        store.submit(name, source=name)
    assert "".join(claim.code.source for claim in iter(store.claim, None)) == "acacc"


def test_a_contestant_goes_before_every_batch_job_and_batches_take_turns(http, store):
    fill_batch(store, "r", 300)
    fill_batch(store, "s", 2)
    first, second = (store.submit(name, source=name).public_id for name in "ab")
    assert [http.get(f"/api/v1/submissions/{id}").json()["position"] for id in (first, second)] == [1, 2]
    assert "".join(store.claim().code.source for _ in range(8)) == "abrsrsrr"


def test_the_rate_and_the_number_waiting_are_limited_for_each_user(settings, store):
    alpha, beta = store.token("alpha"), store.token("beta")
    http = limited(settings, store, uploads_per_minute=2)
    *taken, refused = (upload(http, alpha) for _ in range(3))
    assert [each.status_code for each in (*taken, refused, upload(http, beta))] == [202, 202, 429, 202]
    assert 50 < int(refused.headers["Retry-After"]) <= 60 and "2 uploads a minute" in refused.text
    http = limited(settings, store, max_waiting=2)
    assert "2 submissions waiting" in upload(http, alpha).text
    store.claim()
    assert upload(http, alpha).status_code == 202


def test_a_spent_budget_refuses_uploads_and_holds_jobs_back_but_a_judge_error_is_free(settings, store):
    alpha, beta = store.token("alpha"), store.token("beta")
    http = limited(settings, store, user_gpu_s_per_day=10, total_gpu_s_per_day=15)

    def claim():
        return store.do(queue.claim, "worker", [GPU], 60, http.app.state.settings.budgets)

    store.judged("alpha", result("judge_error", phases_s={"timing": 99}))
    assert [upload(http, alpha).status_code for _ in range(2)] == [202, 202]
    store.do(queue.finish, claim().lease, result(phases_s={"timing": 6, "baseline": 4, "building": 99}), 1)
    refused = upload(http, alpha)
    assert (refused.status_code, "Your budget of 10 GPU seconds" in refused.text, claim()) == (429, True, None)
    assert 0 < int(refused.headers["Retry-After"]) <= 86400
    assert upload(http, beta).status_code == 202
    store.do(queue.finish, claim().lease, result(phases_s={"checking": 5}), 1)
    assert "The service's budget of 15" in upload(http, beta).text


def test_each_attempt_on_a_senders_own_reference_is_charged(store):
    with store.sessions.begin() as session:
        sender, version = (
            users.add_user(session, "alpha"),
            problems.inline(session, bare_problem("inline", "Model = None")),
        )
        submissions.submit(session, sender, version.id, submissions.Upload("pass"))
    for _ in range(3):
        store.do(queue.finish, store.claim().lease, result("judge_error", phases_s={"preparing": 10}), 3)
    assert (store.claim(), store.do(usage.spent_s, sender.id)) == (None, 30)


@pytest.mark.parametrize(
    ("length", "is_known", "code"), [(500_000, True, 429), (500_000, False, 401), (10**9, True, 413)]
)
def test_a_refusal_comes_before_the_body(tmp_path, length, is_known, code):
    with (
        hosted(tmp_path, max_waiting=1) as (url, store),
        socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])), timeout=30) as connection,
    ):
        token = store.token("alpha") if is_known else "unknown"
        if code == 429:
            store.submit("alpha")
        head = f"POST /api/v1/submissions HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer {token}\r\n"
        connection.sendall(
            f"{head}Content-Type: multipart/form-data; boundary=b\r\nContent-Length: {length}\r\n\r\n".encode()
        )
        assert connection.recv(100).split()[1] == str(code).encode()


def test_a_key_makes_a_repeated_upload_one_submission_even_past_a_limit(settings, store):
    http, alpha, beta = limited(settings, store, uploads_per_minute=1), store.token("alpha"), store.token("beta")

    def send(token, content=b"pass\n"):
        headers = bearer(token) | {"Idempotency-Key": "k"}
        return http.post("/api/v1/submissions", data={"problem": "softmax"}, files={"file": content}, headers=headers)

    first, again, others = (send(token).json()["id"] for token in (alpha, alpha, beta))
    assert first == again != others
    assert send(alpha, b"other\n").status_code == 409
    assert len(list(iter(store.claim, None))) == 2


def test_cancelling_stops_a_waiting_or_a_running_job_and_charges_its_time(http, store):
    token = store.token("alpha")
    done = store.judged("alpha", result()).public_id
    running, waiting = (store.submit().public_id for _ in range(2))
    lease = store.claim().lease
    answers = [
        http.post(f"/api/v1/submissions/{id}/cancel", headers=bearer(token)) for id in (running, waiting, waiting, done)
    ]
    assert [each.json().get("state", each.status_code) for each in answers] == ["cancelled"] * 3 + [409]
    assert (store.claim(), store.do(queue.renew, lease, 60), store.do(queue.finish, lease, result(), 1)) == (
        None,
        False,
        False,
    )
    assert store.do(usage.spent_s, usage.ALL) > 0


def test_an_answer_is_not_held_back_behind_its_headers():
    with server.listen("127.0.0.1", 0) as listener, socket.create_connection(listener.getsockname()):
        accepted, _ = listener.accept()
        with accepted:
            assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_every_route_that_takes_json_refuses_a_body_of_countless_keys_before_it_is_parsed(http, store):
    (root,) = store.people("root")
    routes = [
        (method, re.sub(r"\{\w+\}", "1", path))
        for path, methods in http.get("/openapi.json").json()["paths"].items()
        for method, route in methods.items()
        if "application/json" in route.get("requestBody", {}).get("content", {})
    ]
    keys = json.dumps(dict.fromkeys(map(str, range(30_000)), 0))
    bodies = [(method, path, keys, "20,000 keys") for method, path in routes]
    bodies += [
        ("post", "/api/v1/batches/1/items", "[{" + '"k":0,' * 1_000_000 + '"k":0}]', "20,000 keys"),
        ("post", "/api/v1/proposals", keys.encode("utf-16"), "20,000 keys"),
        ("post", "/api/v1/login", "[" * 100_000, "32 levels"),
        ("post", "/api/v1/login", '{"name": %s}' % ("9" * 5000), "100 digits"),
    ]
    assert len(routes) > 10
    for method, path, body, reason in bodies:
        answer = http.request(method, path, content=body, headers=root | {"Content-Type": "application/json"})
        assert (answer.status_code, f"the limit of {reason}" in answer.json()["detail"]) == (422, True), path
