"""A board's one baseline, the confirming of times, and the clock's version. All results here are made up."""

import random
import re
import statistics
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select

from kerneljudge_app.store import devices, queue, usage
from kerneljudge_app.store.models import Job
from kerneljudge_worker import health, loop
from tests.processes import cli_in_process, eventually
from tests.service.cup import Cup
from tests.service.hosting import hosted
from tests.service.store import CPU, GPU, hours, result
from tests.service.test_api import board

on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)


def timed(time_us, baseline_us=100, **fields):
    return result(time_us=time_us, baseline_us=baseline_us, speedup=baseline_us / time_us, **fields)


def finish(store, *outcomes):
    """Ends the next jobs with these results or times, as a worker does that wants three confirming measurements."""
    for outcome in outcomes:
        given = timed(outcome) if isinstance(outcome, int | float) else outcome
        assert store.do(queue.finish, store.claim().lease, given, 1, 3)


def send(store, name, source, *outcomes, at=-1):
    """The first outcome is the upload's own. The others are those of the jobs that follow it."""
    id = store.submit(name, source, at=hours(at)).public_id
    finish(store, *outcomes)
    return id


def times(http, **query):
    return [(entry["user"], entry["time_us"]) for entry in board(http, **query)["entries"]]


def confirmation(http, id):
    return http.get(f"/api/v1/submissions/{id}").json()["confirmation"]


def cells(cup, **query):
    return [(row["cells"][0]["time_us"], row["cells"][0]["pending"]) for row in cup.standings(**query)["rows"]]


def test_speedups_follow_ranks_since_a_board_has_one_baseline_that_no_single_user_moves(http, store):
    first = store.judged("first", timed(100, baseline_us=41))
    store.judged("second", timed(200, baseline_us=102))
    for time_us in range(410, 399, -1):
        store.judged("third", timed(time_us, baseline_us=9000))
    store.judged("elsewhere", timed(10, baseline_us=5, environment=CPU))
    shown = board(http)
    assert (shown["baseline_us"], [entry["speedup"] for entry in shown["entries"]]) == (102, [1.02, 0.51, 0.255])
    assert board(http, offset=1, limit=1)["entries"] == shown["entries"][1:2]
    for page in ("/problems", "/problems/softmax", "/problems/softmax/leaderboard", "/users/first"):
        text = http.get(page).text
        assert ("1.02×" in text, "0.41×" in text) == (True, False), page
    assert http.get(f"/api/v1/submissions/{first.public_id}").json()["result"]["speedup"] == 0.41
    store.judged("fourth", timed(500, baseline_us=98))
    assert (board(http)["baseline_us"], board(http, device="cpu")["baseline_us"]) == (100, 5)


def test_the_verdict_comes_at_once_and_the_median_of_further_judgements_is_ranked_at_no_charge(http, store):
    id = send(store, "a", "lucky", timed(10, phases_s={"timing": 2}))
    status = http.get(f"/api/v1/submissions/{id}").json()
    assert (status["state"], status["result"]["verdict"]) == ("done", "accepted")
    assert (status["confirmation"]["state"], times(http), board(http)["confirming"]) == ("confirming", [], 1)
    assert "The time is being confirmed" in http.get(f"/submissions/{id}").text
    assert store.claim(CPU) is None
    newcomer = store.submit("b")
    assert store.claim().submission_id == newcomer.public_id
    for time_us, baseline_us in [(21, 80), (26, 84), (20, 500)]:
        finish(store, timed(time_us, baseline_us, margin_us=time_us / 10, phases_s={"timing": 50}))
    shown = board(http)
    assert [shown["entries"][0][name] for name in ("time_us", "margin_us", "speedup")] == [21, 5, 4]
    assert (shown["confirming"], store.claim(), store.do(usage.spent_s, usage.ALL)) == (0, None, 2)
    assert "21.0 µs, the median of 3" in confirmation(http, id)["message"]
    assert [each["time_us"] for each in http.get(f"/api/v1/submissions/{id}/results").json()] == [10]
    assert [each["time_us"] for each in http.get("/api/v1/problems/softmax/records").json()] == [21]


def test_a_file_sent_again_keeps_its_time_and_an_edited_one_is_ranked_by_its_own_confirmation(http, store):
    first = send(store, "a", "kernel", 50, 50, 50, 50)
    again, slower = send(store, "a", "kernel", 30), send(store, "a", "slower", 60)
    assert (store.claim(), confirmation(http, again)["time_us"]) == (None, 50)
    assert confirmation(http, slower)["state"] == "not_needed"
    send(store, "a", "kernel  # edited", 30, 51, 52, 49)
    assert (times(http), board(http)["entries"][0]["submission_id"]) == ([("a", 50)], first)
    send(store, "a", "better", 45)
    assert times(http) == [("a", 50)]
    finish(store, 40, 41, 42)
    assert times(http) == [("a", 41)]


@on_sqlite
def test_twelve_uploads_of_one_file_do_not_outrank_one_upload_of_it(http, store):
    """Each judgement draws from one distribution, whose interval is two standard deviations to either side."""
    chance, rounds = random.Random(0), range(4)
    uploads = {"once": ["kernel"], "twelve": ["kernel"] * 12, "edited": [f"kernel  # {n}" for n in range(12)]}
    luckiest = {}
    for name, source in ((f"{kind}-{n}", source) for n in rounds for kind in uploads for source in uploads[kind]):
        drawn = chance.gauss(100, 5)
        luckiest[name] = min(drawn, luckiest.get(name, drawn))
        send(store, name, source, timed(drawn, margin_us=10))
        while claim := store.claim():
            store.do(queue.finish, claim.lease, timed(chance.gauss(100, 5), margin_us=10), 1, 3)
    entries = {entry["user"]: entry for entry in board(http)["entries"]}
    assert {entry["rank"] for entry in entries.values()} == {1}
    assert statistics.mean(luckiest[f"twelve-{n}"] for n in rounds) < 94
    means = {kind: statistics.mean(entries[f"{kind}-{n}"]["time_us"] for n in rounds) for kind in uploads}
    assert means == pytest.approx({"once": 100, "twelve": 100, "edited": 98}, abs=2.5)


@on_sqlite
def test_of_many_uploads_at_once_only_those_that_may_be_the_best_are_confirmed(http, store):
    ids = [store.submit("a", f"kernel {number}").public_id for number in range(4)]
    finish(store, 90, 40, 30, 60)
    assert {confirmation(http, id)["state"] for id in ids} == {"confirming"}
    finish(store, 90, 90, 90, 45, 45, 45, 42, 42, 42)
    assert (times(http), store.claim()) == ([("a", 42)], None)
    assert [confirmation(http, id)["time_us"] for id in ids] == [90, 42, 45, None]


@pytest.mark.parametrize("settings", ["postgresql"], indirect=True)
def test_workers_that_store_one_users_results_at_once_start_one_confirmation(store):
    for number in range(8):
        store.submit("a", f"kernel {number}")
    leases = [store.claim().lease for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(lambda lease: store.do(queue.finish, lease, timed(50), 1, 3), leases))
    assert len(list(iter(store.claim, None))) == 1


@on_sqlite
def test_a_file_that_fails_when_judged_again_gives_way_to_the_next_best_however_often_it_is_sent(http, store):
    flaky = send(store, "a", "flaky", 10)
    send(store, "a", "sound", 50)
    finish(store, 10, result("wrong_answer", message="Off by <b>one."), 50, 50, 50)
    again = send(store, "a", "flaky", 9)
    assert (times(http), store.claim()) == ([("a", 50)], None)
    assert [confirmation(http, id)["state"] for id in (flaky, again)] == ["failed", "failed"]
    own, public = (http.get(f"/submissions/{flaky}", headers=each).text for each in (*store.people("boss"), {}))
    assert "got wrong_answer and no time: Off by &lt;b&gt;one." in own
    assert "got wrong_answer and no time." in public


def test_a_confirmation_outlives_its_worker_and_a_judge_that_keeps_failing_costs_no_place(http, store):
    send(store, "a", "kernel", 10, 20)
    lost = store.claim(lease_s=-1).lease
    assert (store.do(queue.sweep, 3), store.do(queue.finish, lost, timed(1), 3, 3)) == (1, False)
    finish(store, 21, 22)
    unlucky = send(store, "b", "kernel", 30, result("judge_error"))
    assert (times(http), confirmation(http, unlucky)["state"]) == ([("a", 21), ("b", 30)], "skipped")


def test_a_held_time_is_confirmed_once_cleared_and_a_held_confirmation_needs_a_review_too(http, store):
    (boss,) = store.people("boss")

    def review(id, decision):
        return http.put(f"/api/v1/submissions/{id}/review", json={"review": decision}, headers=boss).json()

    too_fast = timed(1, held="Too fast.")
    held = send(store, "a", "kernel", too_fast)
    assert (store.claim(), confirmation(http, held)) == (None, None)
    assert review(held, "cleared")["confirmation"]["state"] == "confirming"
    send(store, "a", "honest", 50)
    finish(store, too_fast, too_fast, too_fast)
    assert (times(http), store.claim()) == ([("a", 1)], None)
    review(held, "refused")
    finish(store, 51, 51, 51)
    late = [send(store, "b", "late", 60, too_fast, too_fast, too_fast), send(store, "b", "late", 60)]
    assert (times(http), [each["id"] for each in http.get("/api/v1/held", headers=boss).json()]) == ([("a", 51)], late)
    assert "When the file was timed again" in http.get(f"/submissions/{late[0]}", headers=boss).text


@on_sqlite
def test_an_upload_sent_in_time_counts_though_it_is_confirmed_after_the_deadline_and_practice_was_faster(http, store):
    cup = Cup(http, store, "a").enter_all()
    cup.change(ends=-2)
    send(store, "a", "before the start", 5, 5, 5, 5, at=-11)
    send(store, "a", "in time", 40, at=-3)
    assert (cells(cup), cup.post("final").json()["unjudged"]) == ([(None, 1)], 1)
    finish(store, 50, 50, 50)
    send(store, "a", "slower", 55, at=-3)
    send(store, "a", "slower", 4, 45, 45, 45, at=-1)
    assert (cells(cup), times(http)) == ([(50, 0)], [("a", 5)])


def test_times_that_come_to_count_by_a_moved_start_or_a_failed_final_are_confirmed_then(http, store):
    cup = Cup(http, store, "a").enter_all()
    send(store, "a", "early", 10, 10, 10, 10, at=-9)
    send(store, "a", "flaky", 20, at=-5), send(store, "a", "sound", 30, at=-4)
    assert store.claim() is None
    cup.change(starts=-6, ends=-2)
    finish(store, 21, 21, 21)
    assert (cells(cup), cup.post("final").json()["measuring"]) == ([(21, 0)], 1)
    finish(store, 21, 21, result("wrong_answer"))
    assert cup.post("final").json()["unjudged"] == 1
    finish(store, 31, 31, 31)
    cup.post("final")
    finish(store, 32, 32, 32)
    assert (cup.post("final").json()["is_final"], cells(cup)) == (True, [(32, 0)])


@on_sqlite
def test_a_freeze_hides_later_confirmations_and_an_earlier_upload_that_is_judged_late_still_shows(http, store):
    cup = Cup(http, store, "a", freezes=-5).enter_all()
    send(store, "a", "sealed", 10, at=-4)
    assert board(http)["confirming"] == 0
    finish(store, 11, 11, 11)
    send(store, "a", "before the freeze", 50, 51, 51, 51, at=-6)
    assert (times(http), cells(cup), cells(cup, live=True)) == ([("a", 51)], [(51, 1)], [(11, 0)])
    cup.change(freezes=-5, ends=-1)
    cup.post("reveal")
    assert times(http) == [("a", 11)]


def test_a_rejudge_confirms_each_users_best_anew_before_it_can_be_applied(http, store):
    (boss,) = store.people("boss")
    store.do(devices.announce, "worker", [GPU])
    send(store, "a", "kernel", 50, 50, 50, 50), send(store, "a", "kernel", 50), send(store, "a", "slower", 80)
    for id in (1, 2):
        http.post("/api/v1/problems/softmax/rejudges", headers=boss)
        finish(store, 70, 55, 90, 60)
        assert http.post(f"/api/v1/rejudges/{id}/apply", headers=boss).status_code == 409
        if id == 1:
            http.delete("/api/v1/rejudges/1", headers=boss)
            assert store.claim() is None
    finish(store, 61, 62)
    ready = http.get("/api/v1/rejudges/2", headers=boss).json()
    assert (ready["state"], times(http), board(http)["confirming"]) == ("ready", [("a", 50)], 0)
    assert [change["old_time_us"] for change in ready["changes"]] == [50, 50, 80]
    http.post("/api/v1/rejudges/2/apply", headers=boss)
    assert (times(http), board(http)["entries"], store.claim()) == ([("a", 61)], ready["boards"][0]["entries"], None)


@on_sqlite
def test_a_batch_is_done_with_its_first_results_whatever_is_being_confirmed(http, store):
    (user,) = store.people("a")
    path = "/api/v1/batches/" + http.post("/api/v1/batches", json={"key": "k"}, headers=user).json()["id"]
    http.post(f"{path}/items", json=[{"name": "n", "source": "pass", "problem": "softmax"}], headers=user)
    finish(store, 10, 20)
    status, lines = http.get(path, headers=user).json(), http.get(f"{path}/results", headers=user).text.splitlines()
    assert (status["total"], status["unfinished"], len(lines), board(http)["confirming"]) == (1, 0, 1, 1)


@on_sqlite
@pytest.mark.parametrize(("changes", "jobs", "time_us"), [({}, 4, 30), ({"confirmations": 0}, 1, 10)])
def test_a_worker_measures_as_often_as_its_setting_says(http, settings, store, monkeypatch, changes, jobs, time_us):
    outcomes = map(timed, (10, 20, 30, 40))
    monkeypatch.setattr(loop, "judge", lambda *_, **__: next(outcomes))
    monkeypatch.setattr(health, "check_device", lambda *_: None)
    store.submit("a")
    with loop.Worker(settings.model_copy(update=changes), store.sessions, [GPU], 1):
        assert eventually(lambda: times(http)) == [("a", time_us)]
    assert store.do(lambda db: db.scalar(select(func.count(Job.id)))) == jobs


def test_organizers_are_told_to_rejudge_while_a_board_mixes_versions_of_the_clock(http, store):
    cup = Cup(http, store, "a", "b").enter_all()
    pages = ["/organize/problems", "/organize/problems/softmax", "/organize/contests/cup", "/problems/softmax"]

    def warnings(headers):
        return ["rejudge the problem" in http.get(page, headers=headers).text for page in pages]

    cup.send("a", 50), cup.send("b", 900, environment=CPU, clock_version=2)
    assert (board(http)["clock_versions"], warnings(cup.boss)) == ([1], [False] * 4)
    cup.send("b", 40, clock_version=2)
    assert (board(http)["clock_versions"], warnings(cup.boss), warnings({})) == ([1, 2], [True] * 4, [False] * 4)
    http.post("/api/v1/problems/softmax/rejudges", headers=cup.boss)
    while claim := store.claim():
        store.do(queue.finish, claim.lease, timed(45, clock_version=2), 1)
    http.post("/api/v1/rejudges/1/apply", headers=cup.boss)
    assert (board(http)["clock_versions"], warnings(cup.boss)) == ([2], [False] * 4)


def test_the_terminal_tells_of_the_baseline_of_confirmations_and_of_mixed_clocks(tmp_path):
    with hosted(tmp_path) as (url, store):
        store.judged("old", timed(50, baseline_us=90)), store.judged("new", timed(25, 110, clock_version=2))
        id = send(store, "waiting", "kernel", 10)
        shown = cli_in_process("show", id, "--json", KERNELJUDGE_URL=url)
        listed = cli_in_process("leaderboard", "softmax", KERNELJUDGE_URL=url).stdout
    assert (shown.returncode, "being confirmed" in shown.stderr, "confirmed" in shown.stdout) == (0, True, False)
    for words in ("4.00×", "2.00×", "reference's 100.0 µs", "not shown yet: 1.", "problem rejudge softmax"):
        assert words in listed


@on_sqlite
def test_a_submissions_speedup_is_its_boards_in_every_list_and_on_its_page(http, store):
    (boss,) = store.people("boss")
    for name, time_us, baseline_us in [("a", 10, 50), ("b", 20, 400), ("c", 40, 100)]:
        send(store, name, name, timed(time_us + 1, baseline_us), *[timed(time_us, baseline_us)] * 3)
    on_board = {each["submission_id"]: (each["time_us"], each["speedup"]) for each in board(http)["entries"]}
    assert list(on_board.values()) == [(10, 10), (20, 5), (40, 2.5)]
    listed = http.get("/api/v1/submissions?everyone=true", headers=boss).json()
    for rows in (listed, [http.get(f"/api/v1/submissions/{id}").json() for id in on_board]):
        assert {each["id"]: (each["time_us"], each["speedup"]) for each in rows} == on_board
    for id, (_, speedup) in on_board.items():
        shown = re.findall(r"[\d.]+×", http.get(f"/submissions/{id}", headers=boss).text)
        assert set(shown) == {f"{speedup:.2f}×"}
