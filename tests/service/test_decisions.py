"""An organizer's decision on a submission holds, on boards and in contests, through rejudges and changes of rules."""

import random

import pytest

from kerneljudge_app.store import problems, ranking
from tests.service.cup import Cup
from tests.service.store import result
from tests.service.test_api import board
from tests.service.test_publishing import PASSED, change_rules, finish, push, times

on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)


def test_an_unranked_submission_leaves_its_board_and_contest_through_a_rejudge_until_it_is_restored(http, store):
    cup = Cup(http, store, "a", "b").enter_all()
    cheat = cup.send("a", 1).public_id
    cup.send("a", 50), cup.send("b", 25)
    path = f"/api/v1/submissions/{cheat}"

    def state():
        records = [each["time_us"] for each in http.get("/api/v1/problems/softmax/records").json()]
        return times(http), [team for _, team, _ in cup.table()], records

    def unrank(reason):
        return http.put(f"{path}/unranking", json={"reason": reason}, headers=cup.boss)

    ranked, unranked = ([("a", 1), ("b", 25)], ["a", "b"], [1]), ([("b", 25), ("a", 50)], ["b", "a"], [50, 25])
    assert (unrank(" ").status_code, state()) == (422, ranked)
    http.post("/api/v1/problems/softmax/rejudges", headers=cup.boss)
    assert [unrank(reason).status_code for reason in ("It replays.", "It replays.", "Other.")] == [200, 200, 409]
    assert state() == unranked
    for time_us in (1, 50, 25):
        finish(store, result(time_us=time_us))
    http.post("/api/v1/rejudges/1/apply", headers=cup.boss).raise_for_status()
    assert (state(), http.get(path).json()["unranked"]) == (unranked, "It replays.")
    assert http.get("/api/v1/submissions", headers=cup.headers["a"]).json()[-1]["unranked"] == "It replays."
    for _ in range(2):
        assert http.delete(f"{path}/unranking", headers=cup.boss).json()["unranked"] is None
    assert state() == ranked
    logged = [(each["action"], each["subject"]) for each in http.get("/api/v1/audit", headers=cup.boss).json()]
    assert [each for each in logged if cheat in each[1]] == [
        ("restore", f"{cheat}, by a, to softmax"),
        ("unrank", f"{cheat}, by a, to softmax: It replays."),
    ]


@on_sqlite
def test_a_submission_that_is_unranked_while_it_waits_is_never_ranked_or_held(http, store, boss):
    for outcome in (result(time_us=9), result(time_us=1, held="Too fast.")):
        boss("PUT", f"submissions/{store.submit().public_id}/unranking", json={"reason": "Copied."})
        finish(store, outcome)
    assert (times(http), boss("GET", "held").json()) == ([], [])


@pytest.mark.parametrize("is_rejudged_first", [False, True])
def test_a_cancellation_and_a_refusal_during_an_open_rejudge_stand(http, store, boss, is_rejudged_first):
    too_fast = result(time_us=1, held="Too fast.")
    held = store.judged("a", too_fast).public_id
    boss("PUT", f"submissions/{held}/review", json={"review": "cleared"})
    running = store.submit("b").public_id
    store.claim()
    boss("POST", "problems/softmax/rejudges")
    if is_rejudged_first:
        finish(store, result(time_us=2)), finish(store, result(time_us=3))
    boss("PUT", f"submissions/{held}/review", json={"review": "refused"}).raise_for_status()
    boss("POST", f"submissions/{running}/cancel").raise_for_status()
    if not is_rejudged_first:
        finish(store, result(time_us=2))
    ready = boss("GET", "rejudges/1").json()
    assert (ready["state"], ready["faults"], ready["boards"]) == ("ready", 0, [])
    boss("POST", "rejudges/1/apply").raise_for_status()
    assert (times(http), boss("GET", f"submissions/{running}").json()["state"]) == ([], "cancelled")


@pytest.mark.parametrize("way", ["push", "restore"])
def test_when_old_rules_return_each_page_and_contest_shows_the_result_that_ranks(http, store, way):
    cup = Cup(http, store, "a", "b").enter_all()

    def boss(method, path, **options):
        return http.request(method, f"/api/v1/{path}", headers=cup.boss, **options)

    first, cheat = cup.send("a", 40).public_id, cup.send("b", 1).public_id
    change_rules(boss, store)
    assert [each["ranked"] for each in boss("GET", "problems/softmax/versions").json()] == [0, 2]
    assert (times(http), boss("GET", "problems/softmax/leaderboard?version=1").json()["total"]) == ([], 2)
    assert http.get("/api/v1/problems/softmax/leaderboard?version=1").status_code == 404
    boss("POST", "problems/softmax/rejudges")
    finish(store, result("wrong_answer", message="Row 7 is off.")), finish(store, result(time_us=2))
    assert boss("GET", "rejudges/1").json()["changes"][0]["new_message"] == "Row 7 is off."
    assert boss("GET", f"submissions/{first}?rejudge=1").json()["result"]["message"] == "Row 7 is off."
    assert http.get(f"/api/v1/submissions/{first}?rejudge=1", headers=cup.headers["a"]).status_code == 404
    boss("POST", "rejudges/1/apply")
    boss("PUT", f"submissions/{cheat}/unranking", json={"reason": "It replays."})
    if way == "push":
        push(boss), finish(store, PASSED)
    else:
        assert [boss("POST", "problems/softmax/versions/1/restore").json()["number"] for _ in range(2)] == [3, 3]
    assert [entry["submission_id"] for entry in board(http)["entries"]] == [first]
    assert http.get(f"/api/v1/submissions/{first}").json()["result"]["time_us"] == 40
    assert cup.table()[0] == (1, "a", 2.5)


def test_unranking_and_restoring_at_random_leaves_what_a_whole_rebuild_would(http, store):
    chance = random.Random(0)
    cup = Cup(http, store, "a", "b", "c", team_size=2, freezes=-2)
    cup.enter("b", code=cup.enter("a").json()["code"]), cup.enter("c")
    sent = [cup.send(chance.choice("abcd"), chance.uniform(10, 90), at=-11.5 + hour).public_id for hour in range(11)]

    def shown():
        records = http.get("/api/v1/problems/softmax/records").json()
        return board(http), records, cup.standings(), cup.standings(live=True)

    unranked = set()
    for id in chance.choices(sent, k=15):
        method = "DELETE" if id in unranked else "PUT"
        unranked ^= {id}
        http.request(method, f"/api/v1/submissions/{id}/unranking", json={"reason": "Why."}, headers=cup.boss)
        before = shown()
        assert not any(each in str(before) for each in unranked)
        store.do(lambda db: ranking.rebuild(db, problems.current_version(db, "softmax")))
        assert shown() == before


@on_sqlite
def test_a_failed_final_repeat_takes_the_files_earlier_upload_out_of_the_records_too(http, store):
    cup = Cup(http, store, "a").enter_all()
    cup.send("a", 20, at=-3), cup.send("a", 10, at=-2)
    cup.change(ends=-1)
    cup.post("final")
    finish(store, result("wrong_answer"))
    assert (times(http), http.get("/api/v1/problems/softmax/records").json()) == ([], [])
