import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import func, select, text

from kerneljudge.contract import MAX_SOURCE_BYTES, load_problem
from kerneljudge_app.store import devices, problems, submissions, users
from kerneljudge_app.store.models import Submission
from tests.service.store import CPU, GPU, result


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def upload(http, token, content=b"pass\n", filename="kernel.py", **fields):
    form = {"problem": "softmax", **fields}
    return http.post("/api/v1/submissions", data=form, files={"file": (filename, content)}, headers=bearer(token))


def board(http, **query):
    return http.get("/api/v1/problems/softmax/leaderboard", params=query).json()


def test_an_upload_is_committed_before_it_is_acknowledged(http, store):
    answer = upload(http, store.token("alpha"), b"\xef\xbb\xbfx = 1\r\n", mode="test", entry="run", device="cpu")
    assert (answer.status_code, answer.json()["state"], answer.json()["result"]) == (202, "queued", None)
    assert http.get(answer.headers["Location"]).json()["user"] == "alpha"
    claim = store.claim(CPU)
    assert (claim.submission_id, claim.code.source, claim.mode, claim.code.entry) == (
        answer.json()["id"],
        "x = 1\n",
        "test",
        "run",
    )


def test_bad_input_is_refused_with_its_cause_and_nothing_is_stored(http, store):
    token = store.token("alpha")
    store.do(devices.announce, "worker", [CPU])
    for changes, status, reason in [
        ({"content": b""}, 422, "empty"),
        ({"content": b"\x89PNG\r\n\x1a\n\0\0"}, 422, "binary"),
        ({"content": "# 内核\n".encode("gbk")}, 422, "not UTF-8"),
        ({"content": b"#" * (MAX_SOURCE_BYTES + 1)}, 413, "1 MiB"),
        ({"content": b"#" * (MAX_SOURCE_BYTES * 5)}, 413, "1 MiB"),
        ({"problem": "sofmax"}, 404, "There is no problem 'sofmax'. There are: softmax."),
        ({"problem": "a\0b"}, 404, "There is no problem"),
        ({"problem": ""}, 422, "`problem`"),
        ({"mode": "fast"}, 422, "'ranked', 'test', 'profile', 'scratch' or 'sanitize'"),
        ({"entry": "a.b"}, 422, "name of a class or function"),
        ({"device": "cuda"}, 422, f"choose one of: cpu, {CPU.device_name}."),
        ({"token": "kj_wrong"}, 401, "not valid"),
    ]:
        answer = upload(http, **{"token": token, **changes})
        assert (answer.status_code, reason in answer.json()["detail"]) == (status, True), (changes.keys(), answer.text)
    assert "Authorization: Bearer" in http.post("/api/v1/submissions").json()["detail"]
    assert "`file`" in http.post("/api/v1/submissions", data={"problem": "softmax"}, headers=bearer(token)).text
    assert store.do(lambda session: session.scalar(select(func.count(Submission.id)))) == 0


def test_a_body_of_unstated_length_is_capped_too(http, store):
    head = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a.py"\r\n\r\n'
    headers = {**bearer(store.token("alpha")), "Content-Type": "multipart/form-data; boundary=x"}
    answer = http.post("/api/v1/submissions", content=iter([head, b"#" * (2 * MAX_SOURCE_BYTES)]), headers=headers)
    assert answer.status_code == 413


def test_a_file_at_the_limit_is_taken(http, store):
    assert upload(http, store.token("alpha"), b"#" * MAX_SOURCE_BYTES).status_code == 202


@pytest.mark.slow
def test_no_text_in_any_field_causes_a_server_error(http, store):
    token = store.token("alpha")
    texts = st.text(st.characters(exclude_categories=["Cs"]), max_size=12) | st.sampled_from(["\0", "9" * 30, "%", "'"])

    @settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
    @given(texts, st.binary(max_size=30))
    def attempt(text, content):
        escaped = "".join(f"%{byte:02x}" for byte in text.encode())
        answers = [upload(http, token, **{name: text}) for name in ("problem", "mode", "device", "entry", "filename")]
        answers += [upload(http, token, content)]
        answers += [
            http.post(
                "/api/v1/submissions", content=content, headers={"Content-Type": "multipart/form-data; boundary=x"}
            )
        ]
        for path in (
            "problems/{}",
            "submissions/{}",
            "problems/softmax/leaderboard?device={}",
            "problems/softmax/leaderboard?offset={}",
        ):
            answers += [http.get(prefix + path.format(escaped)) for prefix in ("/", "/api/v1/")]
        assert max(answer.status_code for answer in answers) < 500

    attempt()


def test_tokens_are_stored_only_as_digests(http, store):
    token = store.token("alpha", "organizer")
    assert http.get("/api/v1/me", headers=bearer(token)).json() == {
        "name": "alpha",
        "role": "organizer",
        "may_send_references": False,
    }
    (row,) = store.do(lambda session: session.execute(text("SELECT * FROM tokens")).all())
    assert token[3:] not in str(row)
    assert http.get("/api/v1/me", headers=bearer(row.digest)).status_code == 401


@pytest.mark.parametrize("name", ["ALPHA", "\uff41lpha", "", " alpha", "a\x1b[2J", "x" * 65])
def test_a_name_that_is_taken_or_unprintable_is_refused(store, name):
    store.token("alpha")
    with pytest.raises(users.BadName):
        store.token(name)


def test_the_log_and_the_source_are_for_the_owner_and_organizers(http, store):
    tokens = {
        name: store.token(name, role) for name, role in [("a", "contestant"), ("b", "contestant"), ("c", "organizer")]
    }
    submission = store.judged("a", result("runtime_error", log="private-log"), source="private_source = 1")
    path = f"/submissions/{submission.public_id}"
    seen = {name: http.get(f"/api/v1{path}", headers=bearer(token)).json() for name, token in tokens.items()}
    assert [status["result"]["log"] for status in seen.values()] == ["private-log", "", "private-log"]
    assert http.get(f"/api/v1{path}").json() == seen["b"]
    assert seen["b"]["page"] == path
    for address, is_shown in [(path, False), (f"{path}?key=guess", False), (seen["a"]["page"], True)]:
        page = http.get(address).text
        assert ("private-log" in page, "private_source" in page, "Runtime error" in page) == (is_shown, is_shown, True)


def test_the_board_has_each_users_best_time_and_nothing_that_failed(http, store):
    store.judged("alpha", result(time_us=80))
    best = store.judged("alpha", result(time_us=40))
    store.judged("alpha", result(time_us=60))
    store.judged("beta", result(time_us=50))
    store.judged("gamma", result(time_us=40))
    store.judged("wrong", result("wrong_answer"))
    store.judged("untimed", result(mode="test"))
    entries = board(http)["entries"]
    rows = [(entry["rank"], entry["user"], entry["time_us"], entry["speedup"]) for entry in entries]
    assert rows == [(1, "alpha", 40, 2.5), (1, "gamma", 40, 2.5), (3, "beta", 50, 2)]
    assert entries[0]["submission_id"] == best.public_id
    last = board(http, offset=2, limit=1)
    assert (last["total"], last["entries"]) == (3, entries[2:])


def test_each_model_of_device_has_a_board_and_a_gpus_comes_first(http, store):
    assert (board(http)["device"], board(http)["entries"]) == (None, [])
    store.judged("alpha", result(time_us=900, environment=CPU))
    store.judged("beta", result(time_us=800, environment=CPU))
    store.judged("alpha", result(time_us=40))
    assert board(http)["devices"] == [GPU.device_name, CPU.device_name]
    for device, times in [
        ("", [40]),
        ("cuda", [40]),
        ("cpu", [800, 900]),
        (CPU.device_name, [800, 900]),
        ("other", []),
    ]:
        assert [entry["time_us"] for entry in board(http, device=device)["entries"]] == times


def test_a_new_reference_starts_a_new_board_and_a_new_statement_does_not(http, store):
    submission, problem = store.judged("alpha", result(time_us=40)), load_problem("softmax")
    store.do(problems.publish, problem.model_copy(update={"statement": "Reworded."}))
    assert (board(http)["total"], http.get("/api/v1/problems/softmax").json()["statement"]) == (1, "Reworded.")
    store.do(problems.publish, problem.model_copy(update={"reference": problem.reference + "ROWS = 1\n"}))
    assert board(http)["total"] == 0
    assert http.get(f"/api/v1/submissions/{submission.public_id}").json()["result"]["time_us"] == 40


def test_health_and_metrics_come_from_the_database(http, store):
    store.judged("alpha", result("wrong_answer"))
    store.submit()
    assert http.get("/healthz").json() == {"status": "ok"}
    metrics = http.get("/metrics", headers=store.people("boss")[0]).text
    assert 'kerneljudge_jobs{state="queued"} 1.0' in metrics
    assert 'kerneljudge_results{verdict="wrong_answer"} 1.0' in metrics


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_a_users_list_of_submissions_does_not_read_everyones(store):
    def database_steps(others):
        with store.sessions.begin() as db:
            for _ in range(others):
                submissions.submit(db, users.find_user(db, "other"), 1, submissions.Upload("pass"))
            own, steps = users.find_user(db, "a"), []
            (connection := db.connection().connection).set_progress_handler(lambda: steps.append(1), 1)
            assert len(submissions.past(db, own, None, 50)) == 1
            connection.set_progress_handler(None, 1)
            return len(steps)

    store.submit("a"), store.submit("other")
    assert database_steps(10) >= database_steps(100)
