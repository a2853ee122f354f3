"""Running it for years: pruning, removing a user, and the metrics' histograms."""

import json
import re

import pytest
from pydantic import SecretStr
from sqlalchemy import select, update

from kerneljudge.contract import Build
from kerneljudge_app.store import queue, users
from kerneljudge_app.store.models import Base, Batch, Contest, Identity, Job, RosterEntry, StoredResult, Submission
from kerneljudge_app.store.pruning import REMOVED_SOURCE
from tests.processes import cli_in_process
from tests.service.cup import Cup
from tests.service.store import hours, result

LONG_AGO = -24 * 100
WORDY = {"log": "a log", "builds": [Build(name="k", method="fast", cached=False, log="ptxas")]}


@pytest.fixture
def on_the_host(settings):
    def run(*arguments):
        return cli_in_process(*arguments, "--data", settings.data, KERNELJUDGE_DATABASE_URL=settings.database_url)

    return run


def board(http):
    return [
        (each["user"], each["time_us"]) for each in http.get("/api/v1/problems/softmax/leaderboard").json()["entries"]
    ]


def everything_stored(store):
    with store.sessions() as db:
        return {table.name: repr(db.execute(select(table)).all()) for table in Base.metadata.sorted_tables}


def test_old_logs_and_sources_go_unless_a_board_or_a_contest_may_need_them(http, store, on_the_host):
    http.headers.update(Cup(http, store, starts=LONG_AGO - 50, ends=LONG_AGO - 40).boss)
    old = {"at": hours(LONG_AGO)}
    sent = {
        "best": store.judged("a", result(time_us=5, **WORDY), source="best", **old),
        "runner-up": store.judged("a", result(time_us=9, **WORDY), source="runner-up", **old),
        "in a contest": store.judged(
            "a", result("wrong_answer", **WORDY), source="in a contest", at=hours(LONG_AGO - 45)
        ),
        "recent": store.judged("a", result("wrong_answer", **WORDY), source="recent"),
        "wrong": store.judged("a", result("wrong_answer", **WORDY), source="wrong", **old),
        "tested": store.judged("a", result(**WORDY), source="tested", mode="test", **old),
        "waiting": store.submit("a", source="waiting", mode="test", **old),
    }
    ages, before = ("--logs=30", "--sources=90", "--json"), everything_stored(store)
    assert json.loads(on_the_host("prune", *ages, "--dry-run").stdout) == {"logs": 2, "sources": 2}
    assert everything_stored(store) == before
    assert [json.loads(on_the_host("prune", *ages).stdout)["logs"] for _ in range(2)] == [2, 0]
    for name, submission in sent.items():
        is_pruned, found = name in ("wrong", "tested"), store.job(submission.public_id)[1]
        assert http.get(f"/api/v1/submissions/{submission.public_id}/source").text == (
            REMOVED_SOURCE if is_pruned else name
        )
        assert found is None or (found.log, found.builds[0].log) == (("", "") if is_pruned else ("a log", "ptxas"))
    assert board(http) == [("a", 5)]
    assert http.post("/api/v1/problems/softmax/rejudges").json()["total"] == 4
    assert "Say what to remove" in on_the_host("prune").stderr


def test_an_old_batch_goes_whole_unless_it_has_a_time_for_a_board(http, store, boss, on_the_host):
    ids = {}
    for key, outcome in [("timed", result(time_us=5)), ("wrong", result("wrong_answer")), ("new", result("invalid"))]:
        ids[key] = boss("POST", "batches", json={"key": key}).json()["id"]
        items = [{"name": name, "source": key + name, "problem": "softmax"} for name in "ab"]
        boss("POST", f"batches/{ids[key]}/items", json=items).raise_for_status()
        for each in (outcome, result("wrong_answer")):
            store.do(queue.finish, store.claim().lease, each, 1)
        for table in (Batch, Submission) if key != "new" else ():
            store.do(lambda db, table=table: db.execute(update(table).values(created_at=hours(LONG_AGO))))
    assert json.loads(on_the_host("prune", "--batches=30", "--json").stdout) == {"batches": 1}
    assert [boss("GET", f"batches/{id}").status_code for id in ids.values()] == [200, 404, 200]
    assert (board(http), "'wronga'" in everything_stored(store)["submissions"]) == ([("boss", 5)], False)


@pytest.mark.parametrize(
    ("settings", "verb"),
    [("sqlite", "anonymise"), ("sqlite", "delete"), ("postgresql", "delete")],
    indirect=["settings"],
)
def test_a_removed_user_is_named_nowhere_and_final_results_keep_their_places(http, store, on_the_host, verb):
    cup = Cup(http, store, "Zelda", "rival", starts=-10, ends=10).enter_all()
    cup.send("rival", 50, at=-6)
    store.judged("Zelda", result(time_us=10, log="HER LOG"), source="HER CODE", filename="Zelda.py", at=hours(-6))
    cup.change(ends=-1)
    on_the_host("user", "reset", "Zelda")
    while (answer := cup.post("final")).is_success and (claim := store.claim()):
        store.do(queue.finish, claim.lease, result(time_us=10 if claim.code.source == "HER CODE" else 50), 1)
        while claim := store.claim():
            store.do(queue.finish, claim.lease, result(time_us=10 if claim.code.source == "HER CODE" else 50), 1)
    assert cup.standings()["is_final"], answer.text
    with store.sessions.begin() as db:
        her, mail = users.find_user(db, "Zelda").id, "zelda@example.org"
        db.add(Identity(user_id=her, issuer="i", subject="s", handle="Zelda", email=mail, by_password=False))
        for number, user_id in enumerate((her, None)):
            listed = {"roster_id": str(number), "full_name": "Zelda Z", "email": mail, "team": ""}
            db.add(RosterEntry(contest_id=db.scalar(select(Contest.id)), user_id=user_id, **listed))
    waiting = store.submit("Zelda")
    on_the_host("user", "token", "Zelda")
    assert on_the_host("user", verb, "Zelda").returncode == 1  # It asks first.
    new = json.loads(on_the_host("user", verb, "Zelda", "--yes", "--json").stdout)["name"]
    stored = everything_stored(store)
    assert [table for table, rows in stored.items() if "zelda" in rows.lower()] == []
    assert [text in repr(stored) for text in ("HER CODE", "HER LOG")] == [verb == "anonymise"] * 2
    assert board(http) == [(new, 10), ("rival", 50)][verb == "delete" :]
    assert cup.table() == [(1, new, 10), (2, "rival", 2)]
    assert http.get("/api/v1/submissions", headers=cup.headers["Zelda"]).status_code == 401
    assert store.job(waiting.public_id)[0].state == "cancelled"
    assert http.get(f"/users/{new}").status_code == 200


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_the_only_admin_is_not_removed(store, on_the_host):
    store.people("root")
    assert "only admin" in on_the_host("user", "delete", "root", "--yes").stderr


def test_the_metrics_are_for_organizers_and_have_histograms_of_waiting_and_judging(http, store):
    boss, alpha = store.people("boss", "alpha")
    assert [http.get("/metrics", headers=who).status_code for who in ({}, alpha)] == [401, 403]
    http.app.state.settings = http.app.state.settings.model_copy(update={"metrics_token": SecretStr("scraper")})
    scraper = {"Authorization": "Bearer scraper"}
    assert [http.get(path, headers=scraper).status_code for path in ("/metrics", "/api/v1/workers")] == [200, 401]
    for age, (wait_s, judging_s) in enumerate([(0.7, 3), (45, 3.5)]):
        job = store.job(store.judged("alpha", result("wrong_answer")).public_id)[0]
        ended = hours(age - 1)
        started_s = ended.timestamp() - judging_s
        with store.sessions.begin() as db:
            queued = ended.fromtimestamp(started_s - wait_s, ended.tzinfo)
            db.execute(update(Job).filter_by(id=job.id).values(created_at=queued, started_s=started_s))
            db.execute(update(StoredResult).filter_by(job_id=job.id).values(created_at=ended))
    for _ in range(2):  # The second reads only the recent one again.
        text = http.get("/metrics", headers=boss).text
        found = dict(re.findall(r'kerneljudge_(\w+(?:{le="[^"]+")?)[,{]priority="interactive"} (\S+)', text))
        waits = [found[f'wait_seconds_bucket{{le="{bound}"'] for bound in ("0.5", "1.0", "30.0", "60.0", "+Inf")]
        assert waits == ["0.0", "1.0", "1.0", "2.0", "2.0"]
        assert float(found["judging_seconds_sum"]) == pytest.approx(6.5, abs=0.01)
