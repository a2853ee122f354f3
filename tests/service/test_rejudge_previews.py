"""A rejudge's counts, changes and boards are kept as its results come, and are not worked out when they are read."""

import random

import pytest
from sqlalchemy import func, select

from kerneljudge_app.services import rejudges as rejudge_service
from kerneljudge_app.store import queue, rejudges
from kerneljudge_app.store.models import Best, Job, Rejudge
from tests.service.cup import Cup
from tests.service.store import result


@pytest.mark.parametrize(("settings", "seed"), [("sqlite", 1), ("postgresql", 2)], indirect=["settings"])
def test_a_rejudge_shows_what_applying_it_does_whatever_happened_while_it_was_open(http, store, seed):
    chance = random.Random(seed)
    cup = Cup(http, store, "d", by_invitation=True, hides_problems=False)

    def call(method, path, **options):
        return http.request(method, f"/api/v1/{path}", headers=cup.boss, **options).raise_for_status().json()

    def finish(claim):
        outcomes = [result(time_us=chance.randrange(10, 99))] * 6 + [result("wrong_answer"), result("judge_error")]
        store.do(queue.finish, claim.lease, chance.choice(outcomes), 1)

    def outcomes():
        listed = call("GET", "submissions?everyone=true")
        return {each["id"]: (each["verdict"], each["time_us"]) for each in listed}

    for name in "abcd" * 2:
        cup.send(name, chance.choice([100, 200, None]))
    cancelled, late = (store.submit(name).public_id for name in "ab")
    claims = {claim.submission_id: claim for claim in (store.claim(), store.claim())}
    call("POST", "problems/softmax/rejudges")
    for done in range(1, 11):
        finish(store.claim())
        assert call("GET", "rejudges/1")["done"] == done
    finish(claims[late])
    call("POST", f"submissions/{cancelled}/cancel")
    cup.send("newcomer", 50)
    cup.enter_all()
    leader = call("GET", "rejudges/1")["boards"][0]["entries"][0]["submission_id"]
    call("PUT", f"submissions/{leader}/unranking", json={"reason": "Copied."})

    ready, before = call("GET", "rejudges/1"), outcomes()
    call("POST", "rejudges/1/apply")
    after, board = outcomes(), call("GET", "problems/softmax/leaderboard")
    assert [each["entries"] for each in ready["boards"]] == [board["entries"]]
    changed = {id: (before[id], after[id]) for id in before if before[id] != after[id]}
    shown = {
        each["submission_id"]: ((each["old_verdict"], each["old_time_us"]), (each["new_verdict"], each["new_time_us"]))
        for each in ready["changes"]
    }
    assert (shown, ready["changed"]) == (changed, len(changed))
    assert call("GET", "rejudges/1?limit=2&offset=1")["changes"] == ready["changes"][1:3]
    assert store.do(lambda db: db.scalar(select(func.count(Best.id)))) == board["total"]


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_reading_a_rejudge_costs_the_same_at_ten_times_the_results(store, boss):
    def database_steps(uploads):
        for _ in range(uploads):
            store.judged("a", result(time_us=10))
        id = boss("POST", "problems/softmax/rejudges").json()["id"]
        with store.sessions.begin() as db:
            while claim := queue.claim(db, "worker", [result().environment], 60):
                queue.finish(db, claim.lease, result(time_us=20), 1)
            steps, rejudge = [], db.get(Rejudge, id)
            (connection := db.connection().connection).set_progress_handler(lambda: steps.append(1), 1)
            assert len(rejudges.status(db, rejudge, limit=2).boards) == 1
            connection.set_progress_handler(None, 1)
        boss("DELETE", f"rejudges/{id}")
        return len(steps)

    few = database_steps(3)
    assert database_steps(27) < 1.1 * few


def test_a_discarded_rejudges_jobs_are_cancelled_in_steps_that_let_uploads_in(store, boss, monkeypatch):
    for name in "abcde":
        store.judged(name, result(time_us=10))
    boss("POST", "problems/softmax/rejudges")
    monkeypatch.setattr(rejudge_service, "JOBS_A_STEP", 2)
    monkeypatch.setattr(rejudge_service, "sleep", lambda _: store.submit("meanwhile"))
    discarded = boss("DELETE", "rejudges/1").json()
    waiting = store.do(lambda db: db.scalars(select(Job.rejudge_id).filter_by(state="queued")).all())
    assert (discarded["state"], discarded["done"], waiting) == ("discarded", 5, [None, None])
