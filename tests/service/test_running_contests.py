"""Running a contest: stale changes, contests side by side, teams, and what its pages cost."""

import pytest
from sqlalchemy import event

from benchmarks.scale.contest import filled_contest
from kerneljudge.contract import CheckReport, Package, Remark
from kerneljudge_app.store import problems, queue, users
from tests.samples import problem
from tests.service.cup import CUP, Cup
from tests.service.store import result, rules
from tests.service.test_api import board
from tests.service.test_proposals import DRAFT, checked

on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)


def disqualify(cup, name):
    (team,) = cup.http.get(f"{CUP}/teams?search={name}", headers=cup.boss).json()
    path = f"{CUP}/teams/{team['id']}/disqualification"
    return cup.http.put(path, json={"reason": "Copied."}, headers=cup.boss).raise_for_status().json()


def push_refused(store, slug):
    package = Package(problem=problem().model_copy(update={"slug": slug}))
    store.do(lambda db: problems.push(db, package, users.find_user(db, "boss")))
    report = CheckReport(problem=slug, problem_version="v", flaws=[Remark(kind="zero", message="All zeros.")])
    return lambda: store.do(queue.finish, store.claim().lease, report, 1)


def test_a_change_made_against_older_rules_is_refused_with_what_has_happened_since(http, store):
    cup = Cup(http, store, "a", takes_proposals=True).enter_all()
    opened = http.get(CUP).json()
    http.put(CUP, json=opened["rules"] | {"team_size": 3}, headers=cup.boss)
    proposal = checked(http, store, cup.headers["a"], contest="cup")
    http.put(f"{proposal}/decision", json={"accept": True, "slug": "tanh"}, headers=cup.boss)

    def save(rules, revision):
        return http.put(CUP, params={"revision": revision}, json=rules | {"title": "New"}, headers=cup.boss)

    stale = save(opened["rules"], opened["revision"])
    changes = ["team_size from 1 to 3", 'problems from ["softmax"] to ["softmax", "tanh"]']
    assert stale.status_code == 409
    assert stale.json()["detail"].endswith("".join(f" boss changed {each}." for each in changes))
    present = http.get(CUP).json()
    assert (present["rules"]["title"], present["revision"]) == ("The Cup", 2)
    assert [save(present["rules"], 2).json()["revision"] for _ in range(2)] == [3, 3]
    log = http.get("/api/v1/audit", headers=cup.boss).json()
    logged = [each["subject"] for each in reversed(log) if each["action"] == "change contest"]
    assert logged == [f"cup: {each}" for each in (*changes, 'title from "The Cup" to "New"')]


def test_a_contest_has_its_own_results_though_an_earlier_one_on_its_problem_is_unrevealed(http, store):
    earlier = {"slug": "earlier", "rules": rules(starts=-30, freezes=-25, ends=-20)}
    cup = Cup(http, store, "a", "b", releases_sources=True).enter_all()
    http.post("/api/v1/contests", json=earlier, headers=cup.boss).raise_for_status()
    best, practice = cup.send("a", 25, at=-3), cup.send("a", 5, at=-15)
    cup.send("b", 50, at=-3)
    cup.change(ends=-2, releases_sources=True)
    while not cup.post("final").json()["is_final"]:
        while claim := store.claim():
            store.do(queue.finish, claim.lease, result(time_us=20 if claim.submission_id == best.public_id else 50), 1)
    shown = http.get(f"{CUP}/standings").json()
    assert (shown["is_final"], shown["frozen_at"], cup.table()) == (True, None, [(1, "a", 5), (2, "b", 2)])
    assert http.get(f"{CUP}/standings.csv").text.splitlines()[1].startswith("1,a,a,1,")
    sources = [http.get(f"/api/v1/submissions/{each.public_id}/source") for each in (best, practice)]
    assert [each.status_code for each in sources] == [200, 404]


@on_sqlite
def test_scheduling_a_contest_leaves_an_earlier_ones_practice_open(http, store):
    cup = Cup(http, store, "a", by_invitation=True).enter_all()
    cup.change(ends=-1, by_invitation=True)
    http.post("/api/v1/contests", json={"slug": "next", "rules": rules(starts=5)}, headers=cup.boss).raise_for_status()
    upload = {"data": {"problem": "softmax"}, "files": {"file": b"pass"}}
    assert http.post("/api/v1/submissions", headers=cup.headers["a"], **upload).status_code == 202
    assert http.get("/api/v1/problems/softmax").status_code == 404


def test_a_file_that_fails_a_final_repeat_leaves_the_board_and_its_page_says_why(http, store):
    cup = Cup(http, store, "a").enter_all()
    racy = [cup.send("a", time_us, at=-3, source="racy") for time_us in (5, 6)]
    cup.send("a", 50, at=-3)
    cup.change(ends=-2), cup.post("final")
    path, failure = f"/submissions/{racy[0].public_id}", result("wrong_answer", message="MISMATCH")
    for outcome in (result(time_us=8), failure):
        store.do(queue.finish, store.claim().lease, outcome, 1)
    assert ([entry["time_us"] for entry in board(http)["entries"]], cup.table()) == ([50], [(1, "a", 2)])
    status = http.get(f"/api/v1{path}", headers=cup.headers["a"]).json()
    assert [(each["verdict"], each["time_us"]) for each in status["repeats"]] == [
        ("accepted", 8),
        ("wrong_answer", None),
    ]
    own, public = (http.get(path, headers=headers).text for headers in (cup.headers["a"], {}))
    assert ("MISMATCH" in own, "MISMATCH" in public) == (True, False)
    assert ("Accepted, but not ranked" in public, "this file got the verdict wrong_answer" in public) == (True, True)
    http.delete(f"/api/v1{path}/unranking", headers=cup.boss)
    store.do(queue.finish, store.claim().lease, failure, 1)
    assert cup.table() == [(1, "a", 12.5)]  # The organizer's decision stands.


@on_sqlite
def test_repeats_do_not_tell_who_leads_behind_a_freeze(http, store):
    cup = Cup(http, store, "a").enter_all()
    path = f"/api/v1/submissions/{cup.send('a', 5, at=-5).public_id}"
    cup.change(freezes=-3, ends=-2), cup.post("final")
    store.do(queue.finish, store.claim().lease, result(time_us=8), 1)
    assert [len(http.get(path, headers=each).json()["repeats"]) for each in ({}, cup.boss)] == [0, 1]
    cup.post("reveal")
    assert len(http.get(path).json()["repeats"]) == 1


@on_sqlite
def test_a_problem_that_failed_its_check_is_not_offered_and_one_that_fails_later_is_pointed_out(http, store):
    cup = Cup(http, store)
    push_refused(store, "flawed")()
    refusal = http.put(CUP, json=rules(problems=["flawed"]), headers=cup.boss)
    assert (refusal.status_code, "failed its check" in refusal.text) == (422, True)
    refuse = push_refused(store, "late")
    cup.change(problems=["late"])
    refuse()
    page = http.get("/organize/contests/cup", headers=cup.boss).text
    assert ("flawed" in page, "late</a> failed its check" in page) == (False, True)


def test_a_disqualified_team_is_told_so_cannot_propose_and_moves_nobodys_baseline(http, store):
    cup = Cup(http, store, "a", "cheat", "friend", takes_proposals=True, team_size=2)
    cup.enter("a"), cup.enter("cheat")
    cup.send("a", 50), cup.send("cheat", 10, baseline_us=300, speedup=30)
    waiting = checked(http, store, cup.headers["cheat"], contest="cup")
    assert cup.table()[1] == (2, "a", 4)
    team = disqualify(cup, "cheat")
    assert cup.table() == [(1, "a", 2), (None, "cheat", 10)]
    for path in ("/problems/softmax", "/contests/cup"):
        page = http.get(path, headers=cup.headers["cheat"]).text
        assert ("uploads do not count" in page, "Propose a problem" in page) == (True, False)
    refusals = [
        http.post("/api/v1/proposals", json=DRAFT | {"contest": "cup"}, headers=cup.headers["cheat"]),
        http.put(f"{waiting}/decision", json={"accept": True}, headers=cup.boss),
        cup.enter("friend", code=team["code"]),
    ]
    assert [(each.status_code, "disqualified" in each.text) for each in refusals] == [(403, True), *[(409, True)] * 2]
    http.delete(f"{CUP}/members?user=cheat", headers=cup.boss)
    assert cup.enter("cheat").status_code == 403


def test_a_removed_member_can_be_kept_out_and_let_back_in(http, store):
    cup = Cup(http, store, "a", "b").enter_all()
    cup.send("b", 50)
    for query in ("user=a", "user=b", "user=b&keep_out=true"):
        http.delete(f"{CUP}/members?{query}", headers=cup.boss)
    assert (cup.enter("a").status_code, "organizer has removed you" in cup.enter("b").text) == (201, True)
    assert http.get(f"{CUP}/kept-out", headers=cup.boss).json() == ["b"]
    assert [http.delete(f"{CUP}/kept-out?user=b", headers=cup.boss).status_code for _ in range(2)] == [204, 409]
    assert (cup.enter("b").status_code, cup.table()[0]) == (201, (1, "b", 2))


@on_sqlite
def test_someone_alone_can_leave_a_running_contest_until_they_have_sent_something(http, store):
    cup = Cup(http, store, "a", "b", team_size=2).enter_all()
    cup.send("a", None)
    assert [http.delete(f"{CUP}/entry", headers=cup.headers[name]).status_code for name in "ab"] == [409, 204]


def test_a_team_sees_its_uploads_and_what_it_has_solved_but_not_its_practice(http, store):
    store.publish("evonorm")
    both = {"problems": ["softmax", "evonorm"], "team_size": 2}
    cup = Cup(http, store, "a", "mate", "rival", **both)
    cup.enter("mate", code=cup.enter("a").json()["code"]), cup.enter("rival")
    sent = cup.send("mate", 50, at=-5)
    cup.send("rival", 50, at=-5, slug="evonorm"), cup.send("a", 50, at=-1, slug="evonorm")
    cup.change(ends=-2, **both)
    listed = http.get(f"{CUP}/submissions", headers=cup.headers["a"]).json()
    assert [(each["id"], each["user"]) for each in listed] == [(sent.public_id, "mate")]
    page = http.get("/contests/cup", headers=cup.headers["a"]).text
    rows = page.partition('<ol class="problems">')[2].partition("</ol>")[0].split("</li>")[:2]
    assert [">solved<" in row for row in rows] == [True, False]


@on_sqlite
def test_a_cancelled_upload_is_not_pending_behind_a_freeze(http, store):
    cup = Cup(http, store, "a", freezes=-5).enter_all()
    cup.send("a", None)
    waiting = store.submit("a")
    assert cup.standings()["rows"][0]["cells"][0]["pending"] == 2
    http.post(f"/api/v1/submissions/{waiting.public_id}/cancel", headers=cup.headers["a"])
    assert cup.standings()["rows"][0]["cells"][0]["pending"] == 1


def test_closing_counts_the_proposals_that_are_undecided(http, store):
    cup = Cup(http, store, "a", takes_proposals=True).enter_all()
    waiting = checked(http, store, cup.headers["a"], contest="cup")
    checked(http, store, cup.headers["a"], [Remark(kind="zero", message="All zeros.")], contest="cup")
    cup.change(ends=0)
    assert "are still undecided</a>: 1" in http.get("/organize/contests/cup", headers=cup.boss).text
    http.put(f"{waiting}/decision", json={"accept": False, "comment": "No."}, headers=cup.boss)
    assert http.get(f"{CUP}/final", headers=cup.boss).json()["proposals"] == 0
    pages = [http.get(f"/api/v1/proposals?limit=1&offset={at}", headers=cup.boss).json() for at in range(3)]
    assert [[each["state"] for each in page] for page in pages] == [["flawed"], ["declined"], []]


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_manage_shows_a_page_of_the_teams_and_finds_the_others(http, store, monkeypatch):
    monkeypatch.setattr("kerneljudge_app.http.web.organize.contests.PAGE_SIZE", 2)
    names = [f"entrant-{letter}" for letter in "abcde"]
    cup = Cup(http, store, *names).enter_all()
    pages = [
        http.get(f"/organize/contests/cup?{query}", headers=cup.boss).text for query in ("", "offset=4", "search=t-d")
    ]
    assert [[name[-1] for name in names if name in page] for page in pages] == [["a", "b", "c"], ["e"], ["d"]]


def test_pages_of_the_standings_add_up_to_the_whole_at_every_stage(http, store):
    times = {"a": 50, "b": None, "cheat": 1, "d": 20, "e": 20, "f": 10**6, "g": 20, "h": None}
    cup = Cup(http, store, *times).enter_all()
    sent = {cup.send(name, time_us, at=-5).public_id: time_us for name, time_us in times.items()}
    disqualify(cup, "cheat")
    cup.change(ends=-2)
    for is_final in (False, True):
        whole = cup.standings()
        assert [(row["rank"], row["team"]) for row in whole["rows"]] == list(
            zip([1, 1, 1, 4, 5, 5, 5, None], [*"degafbh", "cheat"], strict=True)
        )
        pages = [cup.standings(limit=2, offset=offset) for offset in range(0, 10, 2)]
        assert [row for page in pages for row in page["rows"]] == whole["rows"]
        assert {(page["total"], page["is_final"]) for page in pages} == {(8, is_final)}
        while not cup.post("final").json()["is_final"]:
            while claim := store.claim():
                store.do(queue.finish, claim.lease, result(time_us=sent[claim.submission_id]), 1)


@pytest.mark.slow
def test_no_page_or_route_of_a_contest_reads_all_of_its_uploads():
    """SQLite counts the steps of its queries, which unlike their time a busy host does not change."""

    def work(contest, call):
        steps = []

        def watch(connection, *_):
            connection.connection.driver_connection.set_progress_handler(lambda: steps.append(1), 100)

        event.listen(contest.engine, "before_cursor_execute", watch)
        call()
        return len(steps)

    with filled_contest("sqlite", 110, 6) as small, filled_contest("sqlite", 110, 60) as large:
        for (name, on_small), (_, on_large) in zip(small.steps(), large.steps(), strict=True):
            # One team's own uploads may be read, which takes under 100 of these units.
            assert work(large, on_large) <= work(small, on_small) + 100, name
