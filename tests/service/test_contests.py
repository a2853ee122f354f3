"""Entering contests, their standings, and making those final."""

import csv
import io
import math
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kerneljudge.contract import Environment
from kerneljudge.contract.contest import Standing, Standings
from kerneljudge.contract.export import standings_csv
from kerneljudge_app.services import standings_cache
from kerneljudge_app.store import devices, queue
from kerneljudge_app.store.ties import shared_ranks
from tests.service.cup import CUP, Cup
from tests.service.store import CPU, GPU, hours, result, rules
from tests.service.test_api import board


def test_the_time_of_upload_decides_and_not_that_of_judging(http, store):
    cup = Cup(http, store, "a", "b", "c").enter_all()
    cup.send("a", 1, at=-11), cup.send("a", 50, at=-9), cup.send("c", 10, at=-2), cup.send("outsider", 1)
    store.submit("b", at=hours(-4))
    cup.change(ends=-3)
    assert [row["cells"][0]["pending"] for row in cup.standings()["rows"]] == [0, 1, 0]
    assert cup.post("final").json() == {"is_final": False, "unjudged": 1, "held": 0, "measuring": 1, "proposals": 0}
    store.do(queue.finish, store.claim().lease, result(time_us=25), 1)
    assert cup.table() == [(1, "b", 4), (2, "a", 2), (3, "c", 0.1)]
    cup.change(ends=-1)
    assert cup.table()[0] == (1, "c", 10)


def test_a_large_contests_standings_are_reused_until_they_are_old_or_anything_but_a_result_changes(
    http, store, monkeypatch
):
    monkeypatch.setattr(standings_cache, "LARGE_TEAMS", 2)
    monkeypatch.setattr(standings_cache, "KEPT_S", 3600)
    cup = Cup(http, store, "a", "b", "c")
    cup.enter("a"), cup.enter("b"), cup.send("a", 50, at=-5)
    assert cup.table()[0] == (1, "a", 2)
    cup.send("b", 25)
    assert cup.table()[0] == (1, "a", 2)
    cup.enter("c")
    assert cup.table()[0] == (1, "b", 4)
    cup.change(freezes=-2)
    assert (cup.table(live=True)[0], cup.table()[0]) == ((1, "b", 4), (1, "a", 2))
    cup.send("c", 10, at=-3)
    monkeypatch.setattr(standings_cache, "time", SimpleNamespace(monotonic=lambda: math.inf))
    assert cup.table()[0] == (1, "c", 10)


def test_a_score_is_the_geometric_mean_over_one_baseline_and_an_unsolved_problem_counts_as_the_floor(http, store):
    store.publish("evonorm")
    both = {"problems": ["softmax", "evonorm"]}
    cup = Cup(http, store, "one", "both", "slow", "none", **both).enter_all()
    cup.send("one", 1, baseline_us=90, speedup=90), cup.send("one", None, slug="evonorm")
    cup.send("both", 50, baseline_us=500, speedup=10), cup.send("both", 80), cup.send("both", 50, slug="evonorm")
    cup.send("slow", 10**6)
    assert [column["baseline_us"] for column in cup.standings()["columns"]] == pytest.approx([100, 100])
    assert cup.table() == [
        (1, "one", round(math.sqrt(100 * 0.1), 3)),
        (2, "both", 2),
        (3, "slow", 0.1),
        (3, "none", 0.1),
    ]
    cup.change(scoring="solved", **both)
    assert [row[:2] for row in cup.table()] == [(1, "both"), (2, "one"), (3, "slow"), (4, "none")]
    cup.change(unsolved_speedup=1, **both)
    assert cup.table()[0] == (1, "one", 10)


def test_overlapping_intervals_tie_with_the_first_of_their_group_on_boards_and_in_standings(http, store):
    cup = Cup(http, store, "a", "b", "c", "d").enter_all()
    for name, time_us in zip("abcd", (100, 101.5, 103, 110), strict=True):
        cup.send(name, time_us, margin_us=1)
    expected = [(1, True), (1, True), (3, False), (4, False)]
    assert [(row["rank"], row["is_tied"]) for row in cup.standings()["rows"]] == expected
    pages = [board(http, limit=1, offset=offset)["entries"][0] for offset in range(4)]
    assert [(entry["rank"], entry["is_tied"]) for entry in pages] == expected


@settings(derandomize=True, database=None)
@given(st.lists(st.tuples(st.integers(1, 40), st.integers(0, 3))))
def test_ranks_never_fall_and_whoever_is_tied_overlaps_their_groups_first(times):
    intervals = [((time - margin,), (time,), (time + margin,)) for time, margin in sorted(times)]
    ranks = [rank for rank, _ in shared_ranks(intervals)]
    assert ranks == sorted(ranks)
    for place, (rank, (low, _, _)) in enumerate(zip(ranks, intervals, strict=True), 1):
        assert rank <= place and low <= intervals[rank - 1][2]


@pytest.mark.parametrize(
    ("times", "ranks"),
    [
        ([(100, 1), (110, 30)], [1, 2]),
        ([(100, 1), (102, 30)], [1, 1]),
        ([(100, 10), (115, 10)], [1, 1]),
        ([(99, 50), (100, 1), (140, 1)], [1, 1, 3]),
    ],
    ids=["noisy and slower", "noisy and close", "both noisy", "through a noisy leader"],
)
def test_noise_buys_no_tie_with_a_faster_kernel(times, ranks):
    intervals = [((time - margin,), (time,), (time + margin,)) for time, margin in times]
    assert [rank for rank, _ in shared_ranks(intervals)] == ranks


def test_a_contest_is_ranked_on_one_device_and_its_members_uploads_go_there(http, store):
    cup, other = Cup(http, store, "a", "b").enter_all(), Environment(device="cuda", device_name="Other GPU")
    cup.send("a", 1, environment=CPU), cup.send("a", 50), cup.send("b", 25)
    for _ in range(3):
        cup.send("a", 2, environment=other)
    assert (cup.standings()["device"], cup.table()) == (GPU.device_name, [(1, "b", 4), (2, "a", 2)])
    store.do(devices.announce, "second", [other])
    cup.change(device="Other GPU")
    assert cup.table() == [(1, "a", 50), (2, "b", 0.1)]
    upload = {"data": {"problem": "softmax"}, "files": {"file": b"pass"}}
    sent = [http.post("/api/v1/submissions", headers=each, **upload).json() for each in (cup.headers["a"], cup.boss)]
    assert [each["device"] for each in sent] == ["Other GPU", None]


def test_teams_are_joined_by_their_code_up_to_their_size_and_share_their_bests(http, store):
    cup = Cup(http, store, "a", "b", "c", "d", team_size=2, by_invitation=True)
    assert [cup.enter("a", team="内核", code=code).status_code for code in (None, "guess", "\0")] == [403] * 3
    team = cup.enter("a", team="内核", code=cup.invitation).json()
    assert cup.enter("b", code=f" {team['code'].upper()} ").json()["members"] == ["a", "b"]
    for name, body, reason in [
        ("c", {"code": team["code"]}, "is full"),
        ("c", {"code": cup.invitation, "team": "内核"}, "already a team"),
        ("c", {"code": cup.invitation, "team": "a\x1bb"}, "cannot be seen"),
        ("a", {"code": cup.invitation}, "already"),
    ]:
        assert reason in cup.enter(name, **body).json()["detail"]
    cup.send("a", 50), cup.send("b", 20)
    assert cup.table() == [(1, "内核", 5)]
    assert http.delete(f"{CUP}/entry", headers=cup.headers["b"]).status_code == 409
    assert "2 members already" in http.put(CUP, json=rules(), headers=cup.boss).text
    http.delete(f"{CUP}/members?user=b", headers=cup.boss)
    assert (cup.table(), cup.enter("b", code=team["code"]).status_code) == ([(1, "内核", 2)], 403)
    cup.change(ends=-0.5, team_size=2, by_invitation=True)
    assert "has ended" in cup.enter("d").text


def test_a_disqualified_team_has_no_rank_and_its_reason_is_shown(http, store):
    cup = Cup(http, store, "a", "b").enter_all()
    cup.send("a", 10), cup.send("b", 20)
    path = f"{CUP}/teams/{http.get(f'{CUP}/teams', headers=cup.boss).json()[0]['id']}/disqualification"
    assert http.put(path, json={"reason": " "}, headers=cup.boss).status_code == 422
    http.put(path, json={"reason": "Copied."}, headers=cup.boss)
    assert [(row["rank"], row["disqualified"]) for row in cup.standings()["rows"]] == [(1, None), (None, "Copied.")]
    http.put(path, json={"reason": None}, headers=cup.boss)
    assert cup.table()[0] == (1, "a", 10)


def test_leaders_are_measured_again_and_final_results_no_longer_move(http, store):
    cup = Cup(http, store, "lucky", "steady", "flaky").enter_all()
    lucky = cup.send("lucky", 10, at=-3)
    cup.send("steady", 20, at=-3), cup.send("flaky", 5, at=-3, source="racy"), cup.send("flaky", 40, at=-3)
    held = cup.send("steady", 1, at=-3, held="Too fast.")
    assert cup.post("final").status_code == 409
    cup.change(ends=-2)
    assert (cup.post("final").json()["held"], store.claim()) == (1, None)
    http.put(f"/api/v1/submissions/{held.public_id}/review", json={"review": "refused"}, headers=cup.boss)
    assert [cup.post("final").json()["measuring"] for _ in range(2)] == [3, 3]
    for time_us in [25, 20, 5, 24, 21, None, 99, 19, 5]:  # round by round
        store.do(queue.finish, store.claim().lease, result(time_us=time_us) if time_us else result("wrong_answer"), 1)
    assert (store.claim(), cup.post("final").json()["measuring"]) == (None, 1)  # flaky's second best now stands
    for outcome in (result("judge_error"), result(time_us=50), result(time_us=50)):
        store.do(queue.finish, store.claim().lease, outcome, 1)
    assert cup.post("final").json()["is_final"]
    final = [(1, "steady", 5), (2, "lucky", 4), (3, "flaky", 2)]
    assert (cup.table(), http.get(CUP).json()["stage"]) == (final, "final")
    assert [each["time_us"] for each in http.get(f"/api/v1/submissions/{lucky.public_id}/results").json()] == [10]
    assert board(http)["entries"][0]["time_us"] == 10
    http.put(f"/api/v1/submissions/{held.public_id}/review", json={"review": "cleared"}, headers=cup.boss)
    assert (cup.table(), http.put(CUP, json=rules(), headers=cup.boss).status_code) == (final, 409)
    http.delete(f"{CUP}/final", headers=cup.boss)
    assert cup.table()[0] == (1, "steady", 100)


def test_rules_that_cannot_hold_are_refused_with_their_cause(http, store):
    (boss,) = store.people("boss")
    for changes, reason in [
        ({"ends": -11}, "deadline must come after the start"),
        ({"freezes": 11}, "freeze must come between"),
        ({"problems": ["softmax", "softmax"]}, "listed twice"),
        ({"problems": ["absent"]}, "no problem 'absent'"),
        ({"device": "TPU"}, "No worker has"),
        ({"title": "\x1b[2J"}, "printable"),
        ({"ends_at": "9999-12-31T23:59:59-23:00"}, "between the years"),
        ({"freeze": 1}, "Extra inputs"),
    ]:
        answer = http.post("/api/v1/contests", json={"slug": "cup", "rules": rules(**changes)}, headers=boss)
        assert (answer.status_code, reason in answer.text) == (422, True), answer.text
    assert http.get("/api/v1/contests").json() == []
    zoned = rules(starts_at="2030-01-01T08:00:00+08:00", ends_at="2030-01-02T00:00:00")
    answers = [http.post("/api/v1/contests", json={"slug": "cup", "rules": zoned}, headers=boss) for _ in range(2)]
    assert [answer.status_code for answer in answers] == [201, 409]
    assert http.get(CUP).json()["rules"]["starts_at"] == "2030-01-01T00:00:00Z"
    assert (http.delete(CUP, headers=boss).status_code, http.get(CUP).status_code) == (204, 404)


def test_the_record_over_time_goes_by_upload_whatever_the_order_of_judging(http, store):
    (boss,) = store.people("boss")
    sent, leases = [store.submit(name) for name in "abcde"], [store.claim().lease for _ in range(5)]
    for at, outcome in [(2, 60), (4, 5), (0, 80), (3, 45), (1, 50)]:
        store.do(queue.finish, leases[at], result(time_us=outcome, held="Fast." if outcome == 5 else None), 1)

    def records():
        return [(each["user"], each["time_us"]) for each in http.get("/api/v1/problems/softmax/records").json()]

    assert records() == [("a", 80), ("b", 50), ("d", 45)]
    for review, last in [("cleared", ("e", 5)), ("refused", ("d", 45))]:
        http.put(f"/api/v1/submissions/{sent[4].public_id}/review", json={"review": review}, headers=boss)
        assert records()[-1] == last


@settings(derandomize=True, database=None)
@given(st.text("=+-@\uff1d\t\r\n;,\"' a内", min_size=1, max_size=8))
def test_no_cell_of_an_export_is_a_formula_whichever_sign_parts_the_cells(name):
    row = Standing(rank=1, team=name, members=[name], solved=0, score=1, low=1, high=1, cells=[], disqualified=name)
    export = standings_csv(Standings(contest="c", device=None, frozen_at=None, is_final=False, columns=[], rows=[row]))
    assert export.startswith(b"\xef\xbb\xbf")
    for sign in ",;":
        lines = list(csv.reader(io.StringIO(export.decode("utf-8-sig"), newline=""), delimiter=sign))
        assert not any(cell.lstrip().startswith(tuple("=+-@\uff1d")) for line in lines for cell in line)
        assert sign == ";" or lines[1][1].replace("'", "") == name.replace("'", "")
