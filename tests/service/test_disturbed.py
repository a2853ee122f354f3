"""Times that something else on the machine disturbed. All results here are made up."""

import pytest
from sqlalchemy import select, update

import kerneljudge
from kerneljudge.batches import local
from kerneljudge.batches.journal import Journal
from kerneljudge.batches.local import run_locally
from kerneljudge.batches.sources import read_batch
from kerneljudge.contract.batch import ItemResult
from kerneljudge_app.services import operations
from kerneljudge_app.settings import Settings
from kerneljudge_app.store import devices, disturbances, usage, users
from kerneljudge_app.store.database import Now
from kerneljudge_app.store.models import Job
from kerneljudge_worker import health, loop
from tests.processes import cli_in_process, eventually
from tests.service.cup import Cup
from tests.service.hosting import hosted
from tests.service.store import CPU, GPU, result
from tests.service.test_api import board
from tests.service.test_batches import jsonl, score_of
from tests.service.test_boards import cells, confirmation, finish, on_sqlite, send, timed, times

CAUSE = "Another program was using the GPU."
DISTURBED = timed(
    900, baseline_us=7, disturbance=CAUSE, warnings=[f"{CAUSE} So it is not ranked."], phases_s={"timing": 30}
)


def wait_out_delays(store):
    store.do(lambda db: db.execute(update(Job).where(disturbances.IS_DELAYED).values(not_before_s=Now() - 1)))


def stay_disturbed(store):
    for _ in range(disturbances.MAX_RETRIES + 1):
        wait_out_delays(store)
        finish(store, DISTURBED)


def test_a_disturbed_time_is_free_and_unranked_and_is_judged_again_after_a_growing_delay(http, store):
    id, delays = store.submit("a").public_id, []
    for _ in range(3):
        finish(store, DISTURBED)
        assert store.claim() is None
        delays.append(store.do(lambda db: db.scalar(select(Job.not_before_s - Now()))))
        wait_out_delays(store)
    assert delays == pytest.approx([5, 10, 20], abs=2)
    assert (times(http), board(http)["baseline_us"], store.do(usage.spent_s, usage.ALL)) == ([], None, 0)
    assert store.job(id)[0].failures == 0
    finish(store, timed(50, phases_s={"timing": 2}), 50, 50, 50)
    assert (times(http), board(http)["baseline_us"], store.do(usage.spent_s, usage.ALL)) == ([("a", 50)], 100, 2)


def test_the_owner_sees_the_verdict_and_the_cause_meanwhile_and_can_cancel(tmp_path):
    with hosted(tmp_path) as (url, store):
        service = {"KERNELJUDGE_URL": url, "KERNELJUDGE_TOKEN": store.token("a")}
        id = send(store, "a", "kernel", DISTURBED)
        shown = cli_in_process("show", id, **service)
        assert (shown.returncode, shown.stdout.count(CAUSE)) == (0, 1)
        assert "will be timed again" in shown.stderr
        assert "accepted" in cli_in_process("submissions", **service).stdout
        assert cli_in_process("cancel", id, **service).returncode == 0
        assert store.job(id)[0].state == "cancelled"


@on_sqlite
def test_an_organizer_sees_the_delayed_jobs_and_ends_their_delay(http, store):
    (boss,) = store.people("boss")
    send(store, "a", "kernel", DISTURBED)
    assert "1 job(s) had a disturbed time" in http.get("/organize", headers=boss).text
    with store.sessions() as db:
        assert operations.retry_disturbed(db, users.find_user(db, "boss"), lambda: None) == 1
    assert "had a disturbed time" not in http.get("/organize", headers=boss).text
    assert store.claim().lease.attempt == 2


@on_sqlite
def test_a_contest_waits_for_a_disturbed_upload_and_for_its_disturbed_final_repeats(http, store):
    cup = Cup(http, store, "a").enter_all()
    cup.change(ends=-2)
    id = send(store, "a", "in time", DISTURBED, at=-3)
    page = http.get(f"/submissions/{id}", headers=cup.headers["a"]).text
    assert ("Accepted" in page, CAUSE in page, "not ranked yet" in page) == (True, True, True)
    assert (cells(cup), cup.post("final").json()["unjudged"]) == ([(None, 1)], 1)
    wait_out_delays(store)
    finish(store, 50, 50, 50, 50)
    cup.post("final")
    finish(store, DISTURBED, 60, 61)
    assert (cup.post("final").json()["measuring"], cells(cup), store.claim()) == (1, [(50, 0)], None)
    wait_out_delays(store)
    finish(store, 59)
    assert (cup.post("final").json()["is_final"], cells(cup)) == (True, [(60, 0)])


def test_a_disturbed_confirmation_is_not_pooled_and_never_unranks_a_file(http, store):
    id = send(store, "a", "kernel", 40, 50, DISTURBED)
    assert (confirmation(http, id)["state"], CAUSE in confirmation(http, id)["message"]) == ("disturbed", True)
    wait_out_delays(store)
    finish(store, 51, 52)
    assert (times(http), board(http)["entries"][0]["margin_us"]) == ([("a", 51)], 1)
    unlucky = send(store, "b", "kernel", 70)
    stay_disturbed(store)
    assert (times(http)[1], confirmation(http, unlucky)["state"], store.claim()) == (("b", 70), "skipped", None)


@on_sqlite
def test_a_rejudge_waits_for_a_disturbed_time_and_keeps_the_old_one_if_it_stays_so(http, store):
    (boss,) = store.people("boss")
    store.do(devices.announce, "worker", [GPU])
    send(store, "a", "kernel", 50, 50, 50, 50)
    http.post("/api/v1/problems/softmax/rejudges", headers=boss)
    finish(store, DISTURBED)
    assert http.get("/api/v1/rejudges/1", headers=boss).json()["state"] == "running"
    store.do(lambda db: db.execute(update(Job).values(disturbances=0)))
    stay_disturbed(store)
    assert http.post("/api/v1/rejudges/1/apply", headers=boss).json()["faults"] == 1
    assert times(http) == [("a", 50)]


@on_sqlite
def test_an_upload_that_is_disturbed_on_every_try_keeps_its_verdict_and_gets_no_rank(http, store):
    id = store.submit("a").public_id
    stay_disturbed(store)
    job, stored = store.job(id)
    assert (job.state, stored, confirmation(http, id)["state"]) == ("done", DISTURBED, "failed")
    assert (times(http), store.claim(), store.do(usage.spent_s, usage.ALL)) == ([], None, 0)


@on_sqlite
@pytest.mark.parametrize("setting", ["", "1"])
def test_only_a_worker_that_is_told_to_ranks_a_disturbed_time(http, store, monkeypatch, setting):
    monkeypatch.setenv("KERNELJUDGE_RANK_DISTURBED", setting)
    monkeypatch.setattr(loop, "judge", lambda *_, **__: DISTURBED)
    monkeypatch.setattr(health, "check_device", lambda *_: None)
    id = store.submit("a").public_id
    with loop.Worker(Settings(confirmations=0), store.sessions, [GPU], 1):
        shown = eventually(lambda: http.get(f"/api/v1/submissions/{id}").json()["result"])
    assert times(http) == ([("a", 900)] if setting else [])
    assert shown["disturbance"] == (None if setting else CAUSE)
    if setting:
        (warning,) = store.job(id)[1].warnings
        assert (CAUSE in warning, "not ranked" in warning) == (True, False)


def test_a_disturbed_time_counts_as_accepted_and_is_left_out_of_the_speeds():
    score = score_of(DISTURBED, DISTURBED, result(time_us=40), result("wrong_answer"))
    assert (score.judged, score.disturbed, score.held) == (4, 2, 0)
    assert (score.fast_p["0"], score.fast_p["1"]) == (0.75, 0.5)


def test_a_local_batch_tries_a_disturbed_item_three_times_and_again_when_it_is_resumed(tmp_path, monkeypatch):
    outcomes = {"calms": [DISTURBED, timed(40), timed(1)], "stays": [DISTURBED] * 3 + [timed(1)]}
    monkeypatch.setattr(local, "DISTURBED_DELAYS_S", [0] * len(local.DISTURBED_DELAYS_S))
    monkeypatch.setattr(kerneljudge, "describe_device", lambda _: CPU)
    monkeypatch.setattr(kerneljudge, "judge", lambda _, code, **__: outcomes[code.source].pop(0))
    rows = ({"name": name, "source": name, "problem": "softmax"} for name in outcomes)
    work = read_batch(jsonl(tmp_path / "b.jsonl", *rows))
    lines = list(run_locally(work.items))
    assert lines == [ItemResult(name="calms", result=timed(40)), ItemResult(name="stays", result=DISTURBED)]
    for line in lines:
        Journal(tmp_path / "out.jsonl", work).add(line)
    assert [item.name for item in Journal(tmp_path / "out.jsonl", work).remaining] == ["stays"]
