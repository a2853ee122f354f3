"""A batch that is edited, cancelled, faulty or large. All results here are made up."""

import json
import random
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from sqlalchemy import MetaData, select

from kerneljudge.batches import running
from kerneljudge.batches.journal import Journal
from kerneljudge.batches.sources import read_batch
from kerneljudge.client import Client
from kerneljudge.contract import load_problem
from kerneljudge.contract.batch import BatchStatus, ItemOutcome, ItemResult, Score
from kerneljudge_app.store import batch_tallies, batches, database, disturbances, queue
from kerneljudge_app.store.models import Batch, now
from tests.processes import cli_in_process
from tests.service.hosting import hosted
from tests.service.store import Store, result
from tests.service.test_batches import HELD, jsonl, score_of


def rows(count, **more):
    return [{"name": f"item {n}", "source": f"# {n}", "problem": "softmax", **more} for n in range(count)]


def waiting(store):
    return sum(store.do(queue.waiting).values())


def open_batch(http, headers):
    return "/api/v1/batches/" + http.post("/api/v1/batches", json={"key": "k"}, headers=headers).json()["id"]


def test_running_a_batch_again_queues_only_what_changed_or_was_cancelled(tmp_path, monkeypatch):
    items, out = rows(5), tmp_path / "out.jsonl"

    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(running, "time", SimpleNamespace(monotonic=time.monotonic, sleep=interrupt))
    with hosted(tmp_path / "data") as (url, store):
        service = {"KERNELJUDGE_URL": url, "KERNELJUDGE_TOKEN": store.token("a")}

        def run():
            return cli_in_process("batch", jsonl(tmp_path / "b.jsonl", *items), "--out", out, **service)

        def judge_all():
            claims = list(iter(store.claim, None))
            for claim in claims:
                store.do(queue.finish, claim.lease, result(message=claim.code.source), 1)
            return sorted(claim.code.source for claim in claims)

        id = run().stderr.split()[1]
        items[3]["source"] = "# edited"
        assert (run().stderr.split()[1], waiting(store)) == (id, 5)
        for _ in range(2):
            store.do(queue.finish, store.claim().lease, result(message="first"), 1)
        assert (cli_in_process("cancel", "--batch", id, **service).returncode, waiting(store)) == (0, 0)
        items[1]["source"] = "# edited after its result"
        run()
        assert judge_all() == ["# 2", "# 4", "# edited", "# edited after its result"]
        assert run().returncode == 0
        with Client(url, service["KERNELJUDGE_TOKEN"]) as client:
            status = client.batch(id)
    assert (status.total, status.unfinished, status.cancelled, status.score.judged) == (5, 0, 0, 5)
    messages = {line["name"]: line["result"]["message"] for line in map(json.loads, out.read_text().splitlines())}
    assert messages == {item["name"]: item["source"] for item in items} | {"item 0": "first"}


@pytest.mark.parametrize(
    ("bad", "options", "reason"),
    [
        ({"problem": "sofmax"}, [], "There is no problem 'sofmax'"),
        ({"problem": "sofmax"}, ["--local"], "There is no problem 'sofmax'"),
        ({"reference": "pass"}, [], "Sending references is a right"),
    ],
)
def test_a_bad_item_late_in_a_batch_is_named_by_its_line_and_nothing_is_queued(tmp_path, bad, options, reason):
    path = tmp_path / "b.jsonl"
    path.write_text("\n".join(map(json.dumps, [*rows(204), {"name": "bad", "source": "pass", **bad}])))
    with hosted(tmp_path / "data") as (url, store):
        service = {"KERNELJUDGE_URL": url, "KERNELJUDGE_TOKEN": store.token("a")}
        done = cli_in_process("batch", path, "--out", tmp_path / "out", *options, **service)
        assert (done.returncode, f"line-205: {reason}" in done.stderr, waiting(store)) == (2, True, 0), done.stderr


def test_a_line_with_countless_keys_is_refused_by_its_number(tmp_path):
    path = jsonl(tmp_path / "b.jsonl", *rows(1), dict.fromkeys(map(str, range(30_000))))
    done = cli_in_process("batch", path, "--local", "--out", tmp_path / "out")
    assert (done.returncode, "Line 3 of" in done.stderr, "20,000 keys" in done.stderr) == (2, True, True)


def test_the_status_always_agrees_with_the_items_whatever_happens_to_them(http, store, monkeypatch):
    monkeypatch.setattr(disturbances, "MAX_RETRIES", 0)
    owner, boss = store.people("a", "boss")
    chance, path, ids = random.Random(1), open_batch(http, owner), {}
    outcomes = [result(time_us=100 / speedup) for speedup in (0.1, 0.5, 0.8, 1, 1.2, 2, 9)]
    outcomes += [
        HELD,
        HELD,
        result(),
        result("wrong_answer"),
        result("judge_error"),
        result(time_us=1, disturbance="A"),
    ]
    for _ in range(25):
        items = chance.sample(rows(8, source=chance.choice("ab")), 3)
        ids |= http.post(f"{path}/items?replace=true", json=items, headers=owner).json()
        for claim in filter(None, [store.claim(), store.claim()]):
            store.do(queue.finish, claim.lease, chance.choice(outcomes), 1)
        http.post(f"/api/v1/submissions/{chance.choice(list(ids.values()))}/cancel", headers=owner)
        for each in http.get("/api/v1/held", headers=boss).json()[1:]:
            review = {"review": chance.choice(["cleared", "refused"])}
            http.put(f"/api/v1/submissions/{each['id']}/review", json=review, headers=boss)
        states = [store.job(id)[0].state for id in ids.values()]
        lines = map(ItemResult.model_validate_json, http.get(f"{path}/results", headers=owner).text.splitlines())
        status = BatchStatus.model_validate(http.get(path, headers=owner).json())
        assert (status.total, status.unfinished, status.cancelled) == (
            len(ids),
            *map(states.count, ("queued", "cancelled")),
        )
        assert status.score == Score.of(map(ItemOutcome.of, lines))


@pytest.mark.parametrize("settings", ["postgresql"], indirect=True)
def test_items_that_are_replaced_while_workers_finish_them_are_counted_once(http, store):
    (owner,) = store.people("a")
    path = open_batch(http, owner)
    http.post(f"{path}/items", json=rows(12), headers=owner)
    leases = [claim.lease for claim in iter(store.claim, None)]
    with ThreadPoolExecutor(4) as pool:
        finished = pool.map(
            lambda lease: store.do(queue.finish, lease, result(time_us=50, phases_s={"timing": 1}), 1), leases
        )
        assert http.post(f"{path}/items?replace=true", json=rows(12, source="new"), headers=owner).status_code == 202
        assert len(list(finished)) == 12
    status = http.get(path, headers=owner).json()
    assert (status["total"], status["unfinished"], status["cancelled"], status["score"]["judged"]) == (12, 12, 0, 0)


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_a_status_and_a_page_of_results_cost_the_same_at_ten_times_the_items(http, store):
    (owner,) = store.people("a")
    path = open_batch(http, owner)

    def database_steps(items):
        http.post(f"{path}/items", json=rows(items, mode="test"), headers=owner).raise_for_status()
        with store.sessions.begin() as db:
            outcome = result(mode="test")
            for _ in range(items // 2):
                queue.finish(db, queue.claim(db, "worker", [outcome.environment], 60).lease, outcome, 1)
            steps, batch = [], db.scalar(select(Batch))
            (connection := db.connection().connection).set_progress_handler(lambda: steps.append(1), 1)
            assert (batch_tallies.status(db, batch).total, len(batches.results(db, batch, 2, 5))) == (items, 5)
            connection.set_progress_handler(None, 1)
            return len(steps)

    few = database_steps(20)
    assert database_steps(200) < 1.2 * few


def test_the_commands_memory_does_not_grow_with_the_sources(tmp_path):
    path = jsonl(tmp_path / "b.jsonl", *(row | {"source": row["name"].ljust(100_000)} for row in rows(200)))
    tracemalloc.start()
    try:
        remaining = Journal(tmp_path / "out.jsonl", read_batch(path)).remaining
        assert sum(len(item.source) for item in remaining) == 20_000_000
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


def test_a_batch_that_the_first_release_stored_keeps_its_status_and_its_results(settings):
    engine = database.connect(settings.database)
    database.migrate(engine, "0005")
    outcomes = [result(time_us=100), result(time_us=10), HELD, result("wrong_answer"), result("wrong_answer")]
    with engine.begin() as connection:
        (tables := MetaData()).reflect(connection)

        def insert(name, **values):
            columns = tables.tables[name].c
            blanks = {each.name: each.type.python_type() for each in columns if is_needed(each)}
            connection.execute(tables.tables[name].insert().values(blanks | values | {"created_at": now()}))

        def is_needed(column):
            return not (column.nullable or column.server_default or column.name in ("id", "created_at"))

        insert("users", role="contestant")
        insert("problems")
        insert("problem_versions", problem_id=1, definition=load_problem("softmax").model_dump(mode="json"))
        insert("batches", user_id=1)
        for id, state in enumerate(["done"] * 5 + ["cancelled", "queued"], 1):
            insert("submissions", user_id=1, batch_id=1, public_id=str(id))
            insert("jobs", submission_id=id, version_id=1, state=state)
        for id, each in enumerate(outcomes, 1):
            links = {"job_id": id, "submission_id": id, "version_id": 1, "user_id": 1, "body": {}}
            insert("results", **links, verdict=each.verdict.value, speedup=each.speedup, review=each.held and "held")
    engine.dispose()
    with Store(settings) as store, store.sessions() as db:
        status = batch_tallies.status(db, batch := db.scalar(select(Batch)))
        assert [id for _, id, _ in batches.results(db, batch, 0, 10)] == [*"12345"]
    assert (status.total, status.unfinished, status.cancelled, status.score) == (7, 1, 1, score_of(*outcomes))
