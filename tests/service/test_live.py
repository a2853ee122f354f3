"""Live streams, and uploads at a deadline."""

import json
import random
import signal
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime, timedelta
from http.client import HTTPConnection
from types import SimpleNamespace

import httpx
import pytest
from sqlalchemy import event, func, select, update

from kerneljudge_app import changes
from kerneljudge_app.http import arrival, upload_limits, watcher
from kerneljudge_app.http.web import live
from kerneljudge_app.services import uploads
from kerneljudge_app.settings import Settings
from kerneljudge_app.store import progress, queue, team_bests
from kerneljudge_app.store.models import Contest, Job, Part, StoredProblem, now
from kerneljudge_worker import health, loop
from tests.processes import eventually, redis_server, serving
from tests.service.cup import CUP, Cup
from tests.service.hosting import hosted
from tests.service.store import GPU, Store, result
from tests.service.test_accounts import send_form


@contextmanager
def stream(http, path, **headers):
    """Yields its events."""
    with http.stream("GET", path, headers={"Accept": "text/event-stream", **headers}) as response:
        assert response.status_code == 200
        yield (json.loads(line.removeprefix("data: ")) for line in response.iter_lines() if line.startswith("data: "))


@contextmanager
def service(data, **settings):
    with hosted(data, **settings) as (url, store), httpx.Client(base_url=url, timeout=30) as http:
        yield http, store


@pytest.fixture
def quick_sweeps(monkeypatch):
    monkeypatch.setattr(watcher, "SWEEP_S", 0.05)
    monkeypatch.setattr(watcher, "_REST", 1)


@pytest.mark.parametrize("has_dead_redis", [False, True])
def test_events_follow_a_submission_to_its_result_and_keep_its_log_private(tmp_path, quick_sweeps, has_dead_redis):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        redis_url = f"redis://127.0.0.1:{deaf.getsockname()[1]}" if has_dead_redis else None
        with service(tmp_path, redis_url=redis_url) as (http, store):
            store.submit()
            id, seen = store.submit().public_id, []
            with stream(http, f"/api/v1/submissions/{id}/events") as events:
                for status in events:
                    seen.append(status)
                    if status["state"] == "queued":
                        lease = store.claim().lease
                    elif status["state"] == "running" and not status["phase"]:
                        store.do(queue.renew, lease, 60, "timing")
                    elif status["phase"]:
                        store.do(queue.finish, lease, result(log="private"), 1)
    steps = [(each["state"], each["position"] or each["phase"]) for each in seen]
    assert steps == [("queued", 2), ("queued", 1), ("running", None), ("running", "timing"), ("done", None)]
    assert seen[-1]["result"]["log"] == ""


def test_with_redis_a_workers_news_reaches_a_stream_with_no_polling_and_its_death_is_survived(tmp_path, monkeypatch):
    listeners, may_end, stock_listener = [], threading.Event(), changes.Listener
    monkeypatch.setattr(watcher, "SWEEP_S", 600)
    monkeypatch.setattr(changes, "Listener", lambda *given: listeners.append(stock_listener(*given)) or listeners[-1])
    monkeypatch.setattr(health, "check_device", lambda *_: None)
    monkeypatch.setattr(loop, "judge", lambda *_, **__: [may_end.wait(60), result()][-1])
    with redis_server() as redis, service(tmp_path, redis_url=redis.url) as (http, store):
        id = store.submit().public_id
        with stream(http, f"/api/v1/submissions/{id}/events") as events:
            assert next(events)["state"] == "queued"
            eventually(lambda: listeners and listeners[0].is_connected)
            with loop.Worker(Settings(redis_url=redis.url), store.sessions, [GPU], 1):
                try:
                    assert (next(events)["state"], listeners[0].is_connected) == ("running", True)
                    redis.stop()
                finally:
                    may_end.set()
                assert next(events)["state"] == "done"


def test_many_streams_cost_the_queries_of_one_and_a_new_position_costs_none(tmp_path, quick_sweeps):
    with service(tmp_path) as (http, store), ExitStack() as opened:
        ids = [store.submit().public_id for _ in range(21)]
        streams = [opened.enter_context(stream(http, f"/submissions/{id}")) for id in ids[1:]]
        assert all(f"Number {n} in" in next(each)["parts"]["progress"] for n, each in enumerate(streams, 2))
        store.do(queue.cancel, Job.id == 1)
        statements = []
        event.listen(store.engine, "before_cursor_execute", lambda _, __, text, *___: statements.append(text))
        assert all(f"Number {n} in" in next(each)["parts"]["progress"] for n, each in enumerate(streams, 1))
        eventually(lambda: len(statements) > 4)
        assert all(text.count("?") >= 15 for text in statements)  # Each asks about all, or all at the front.


def test_the_positions_of_many_are_those_of_each(store):
    chance = random.Random(1)
    for _ in range(40):
        store.submit(chance.choice("abc"), device=chance.choice([None, "cpu", "cuda"]))
    with store.sessions.begin() as db:
        for job in db.scalars(select(Job)):
            job.priority = chance.randrange(3)
            job.not_before_s = chance.choice([None, None, 1, time.time() + 3600])
            job.state = chance.choice(["queued"] * 5 + ["running"])
    with store.sessions() as db:
        jobs = db.scalars(select(Job)).all()
        for some in (jobs, [job for job in jobs if job.priority < 2][::2]):
            expected = {job.submission_id: queue.position(db, job) for job in some if job.state == "queued"}
            assert progress.positions(db, [job.submission_id for job in some]) == expected


def test_standings_are_rendered_once_for_all_keep_a_freeze_and_end_for_a_removed_member(
    tmp_path, quick_sweeps, monkeypatch
):
    renderings, stock = [], live.fragment
    monkeypatch.setattr(live, "fragment", lambda *given, **more: renderings.append(given) or stock(*given, **more))
    with service(tmp_path) as (http, store):
        cup, page = Cup(http, store, "a", "b", freezes=-2, by_invitation=True).enter_all(), "/contests/cup/standings"
        for path, headers in [(page, {}), (f"{page}?live=true", cup.headers["a"])]:
            assert http.get(path, headers={"Accept": "text/event-stream", **headers}).status_code in (303, 403)
        with stream(http, page, **cup.headers["a"]) as first, stream(http, page, **cup.headers["b"]) as second:
            assert next(first) == next(second)
            cup.send("a", 40, at=-3)
            cup.send("a", 20)
            for each in (first, second):
                table = next(
                    found for news in each if "pending" in (found := news["parts"]["standings"]) and "40.0" in found
                )
                assert "20.0" not in table
            assert len(renderings) <= 5  # The four changes may be seen one by one.
            http.delete(f"{CUP}/members", params={"user": "b"}, headers=cup.boss).raise_for_status()
            assert all("/users/b" in news["parts"]["standings"] for news in second)  # It ends without the new table.
            assert any("/users/b" not in news["parts"]["standings"] for news in first)


@pytest.mark.parametrize("way", ["small", "large", "form"])
def test_an_upload_counts_by_when_it_arrived_though_it_is_stored_after_the_deadline(tmp_path, monkeypatch, way):
    """The contest's problem is closed from the deadline on. A large upload is admitted before it is parsed."""
    stock, deadline = uploads.check_limits, SimpleNamespace(at=None)

    def pass_the_deadline(db, *given, **more):
        if deadline.at is None:
            time.sleep(0.5)
            deadline.at = now()
            store.do(lambda db: db.execute(update(Contest).values(ends_at=deadline.at)))
            store.do(lambda db: db.execute(update(StoredProblem).values(is_hidden=True)))
            store.do(lambda db: db.execute(update(Part).values(allows_practice=False)))
        stock(db, *given, **more)

    monkeypatch.setattr(uploads, "check_limits", pass_the_deadline)
    with service(tmp_path) as (http, store):
        headers = Cup(http, store, "a").enter_all().headers["a"]

        def send():
            if way == "form":
                return send_form(http, "/problems/softmax/submit", source="pass")
            source = b"#" * (4 * upload_limits._SMALL_BYTES if way == "large" else 1)
            return http.post(
                "/api/v1/submissions", data={"problem": "softmax"}, files={"file": source}, headers=headers
            )

        send_form(http, "/login", name="a", password=headers["Authorization"].split()[1])
        assert [send().status_code for _ in range(2)] == [303 if way == "form" else 202, 404]
        assert store.do(lambda db: db.scalar(team_bests.uploads(func.count()))) == 1


@pytest.mark.parametrize("kind", ["upload", "batch", "proposal"])
def test_what_arrived_in_time_counts_though_the_contest_is_made_final_before_it_is_stored(tmp_path, monkeypatch, kind):
    with service(tmp_path) as (http, store):
        cup = Cup(http, store, "a", takes_proposals=True).enter_all()
        batch = http.post("/api/v1/batches", json={"key": "k"}, headers=cup.headers["a"]).json()["id"]
        arrived = now()
        store.do(lambda db: db.execute(update(Contest).values(ends_at=now())))
        assert cup.post("final").json()["is_final"]
        monkeypatch.setattr(arrival, "stamp", lambda _: arrived)
        draft = {"title": "T", "statement": "S", "reference": "r", "solution": "s", "contest": "cup"}
        path, body = {
            "upload": ("submissions", {"data": {"problem": "softmax"}, "files": {"file": b"pass"}}),
            "batch": (f"batches/{batch}/items", {"json": [{"name": "x", "source": "x", "problem": "softmax"}]}),
            "proposal": ("proposals", {"json": draft}),
        }[kind]
        assert http.post(f"/api/v1/{path}", **body, headers=cup.headers["a"]).status_code == 202
        closing = cup.post("final").json()
        assert closing["proposals"] if kind == "proposal" else (closing["is_final"], closing["unjudged"]) == (False, 1)


def test_a_stalled_server_stamps_by_arrival_and_ctrl_c_waits_for_no_stream_and_logs_no_error(tmp_path):
    with (
        serving("--data", tmp_path, "--no-worker", stderr=subprocess.PIPE) as (process, url),
        Store(Settings(data=tmp_path)) as store,
        httpx.Client(base_url=url, timeout=30) as http,
        closing(HTTPConnection(url.removeprefix("http://"), timeout=30)) as connection,
    ):
        form = httpx.Request("POST", url, data={"problem": "softmax"}, files={"file": b"pass"})
        headers = {**form.headers, **store.people("a")[0]}
        process.send_signal(signal.SIGSTOP)
        before = now()
        connection.request("POST", "/api/v1/submissions", form.read(), headers)
        after = now()
        time.sleep(1)
        process.send_signal(signal.SIGCONT)
        stamp = datetime.fromisoformat(json.load(connection.getresponse())["submitted_at"])
        assert before - timedelta(milliseconds=10) < stamp < after + timedelta(seconds=0.5)
        Cup(http, store)
        with (
            stream(http, f"/api/v1/submissions/{store.submit().public_id}/events") as statuses,
            stream(http, "/contests/cup/standings") as tables,
        ):
            assert next(statuses) and next(tables)
            began_s = time.monotonic()
            process.send_signal(signal.SIGINT)
            assert (list(statuses), list(tables)) == ([], [])
            assert time.monotonic() - began_s < 5
            log = process.communicate(timeout=30)[1]
    assert "ERROR" not in log and "Traceback" not in log, log
