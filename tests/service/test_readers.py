"""What the boards show their readers: languages, marks, released sources, records, and scores."""

import random
import re

import pytest
from sqlalchemy import event

from kerneljudge.contract.folders import bundled_packages
from kerneljudge.contract.source_language import language_of
from kerneljudge.contract.submission import SubmissionFormat
from kerneljudge_app.services import contests as contest_service
from kerneljudge_app.services.standings_cache import RecentStandings
from kerneljudge_app.store import contests, overall, queue
from tests.service.cup import CUP, Cup
from tests.service.store import CPU, GPU, hours, result, rules
from tests.service.test_api import board
from tests.service.world import timed

TRITON, CUDA = "import triton", "source = '__global__ void f() {}'"
on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)


def test_each_bundled_starter_is_labelled_as_its_name_says():
    named = {"cuda": "cuda", "triton": "triton", "pytorch": "pytorch"}
    for package in bundled_packages():
        for name, source in package.problem.starters.items():
            if expected := named.get(re.split("[_.]", name)[0]):
                assert language_of(SubmissionFormat.PYTHON, [source]) == expected, (package.problem.slug, name)


@pytest.mark.parametrize(
    ("texts", "language"),
    [
        (["import torch  # import triton, or write a __global__"], "pytorch"),
        (["from torch.utils.cpp_extension import load_inline\nload_inline('a', cpp, cuda_sources=None)"], "cpp"),
        (["from torch.utils.cpp_extension import load", "__global__ void f() {}"], "cuda"),
        (["import triton\nfrom triton.experimental import gluon"], "gluon"),
        (["import cutlass.cute as cute"], "cute"),
        (["import jax.numpy as jnp"], "jax"),
    ],
)
def test_a_language_is_read_from_all_of_the_files_and_not_from_comments(texts, language):
    assert language_of(SubmissionFormat.PYTHON, texts) == language


def test_a_board_gives_languages_and_shares_and_marks_the_reference_in_its_place(http, store):
    for name, time_us, source in [("a", 40, CUDA), ("b", 80, TRITON), ("c", 120, TRITON), ("a", 50, TRITON)]:
        store.judged(name, timed(time_us), source=source)
    whole, some = board(http), board(http, language="triton")
    assert [(each["language"], each["roofline_share"]) for each in whole["entries"][:2]] == [
        ("cuda", pytest.approx(0.7)),
        ("triton", pytest.approx(0.7)),
    ]
    assert [(each["rank"], each["user"]) for each in some["entries"]] == [(1, "b"), (2, "c")]
    assert (some["total"], some["languages"], some["compiled_us"]) == (2, ["cuda", "triton"], 70)
    assert board(http, language="jax")["entries"] == []
    page = http.get("/problems/softmax/leaderboard").text.partition("<tbody>")[2]
    assert re.findall(r">([\d.]+)\xa0µs<", page) == ["40.0", "70.0", "80.0", "100.0", "120.0"]


@on_sqlite
def test_a_share_of_the_roofline_follows_the_confirmed_time(http, store):
    store.submit()
    for time_us in (40, 80, 80, 80):
        store.do(queue.finish, store.claim().lease, timed(time_us), 1, 3)
    assert [(each["time_us"], each["roofline_share"]) for each in board(http)["entries"]] == [(80, pytest.approx(0.35))]


def test_a_board_links_to_exactly_the_sources_that_a_visitor_may_read(http, store):
    cup = Cup(http, store, "a", "cheat", "early").enter_all()
    cup.send("a", 10, at=-6), cup.send("cheat", 20, at=-6), cup.send("early", 30, at=-11), cup.send("other", 40, at=-6)
    http.put(f"{CUP}/teams/2/disqualification", json={"reason": "Copied."}, headers=cup.boss).raise_for_status()

    def released():
        entries = board(http)["entries"]
        for each in entries:
            assert each["is_released"] == http.get(f"/api/v1/submissions/{each['submission_id']}/source").is_success
        links = http.get("/problems/softmax/leaderboard").text.count("#source")
        return [each["user"] for each in entries if each["is_released"]], links

    for changes in ({"releases_sources": True}, {"ends": -2}, {"ends": -2, "freezes": -3, "releases_sources": True}):
        cup.change(**changes)
        assert released() == ([], 0)
    cup.post("reveal")
    assert released() == (["a"], 1)


def test_the_overall_ranking_and_the_records_count_what_is_public_on_one_device(http, store):
    store.publish("evonorm", "matmul")
    cup = Cup(http, store, "a", freezes=-2).enter_all()
    for name, time_us, slug in [("a", 10, "softmax"), ("b", 20, "softmax"), ("b", 30, "evonorm"), ("c", 60, "evonorm")]:
        cup.send(name, time_us, at=-5, slug=slug)
    cup.send("c", 20, at=-5), cup.send("on-a-cpu", 900, at=-5, environment=CPU)
    cup.send("sealed", 1), cup.send("hidden", 1, slug="matmul")
    http.put("/api/v1/problems/matmul/visibility", json={"hidden": True}, headers=cup.boss)
    ranking = http.get("/api/v1/ranking").json()
    rows = [(each["rank"], each["user"], each["points"], each["records"]) for each in ranking["entries"]]
    assert rows == [(1, "b", 150, 1), (2, "a", 100, 1), (2, "c", 100, 0)]
    assert (ranking["devices"], ranking["problems"]) == ([GPU.device_name, CPU.device_name], 2)
    assert http.get("/api/v1/ranking?limit=1&offset=2").json()["entries"] == ranking["entries"][2:]
    assert [each["user"] for each in http.get("/api/v1/ranking?device=cpu").json()["entries"]] == ["on-a-cpu"]
    records = [[each["user"] for each in http.get("/api/v1/records", headers=who).json()] for who in ({}, cup.boss)]
    assert records == [["on-a-cpu", "b", "a"], ["hidden", "on-a-cpu", "b", "a"]]


@on_sqlite
def test_the_front_page_lists_the_contests_that_have_not_ended_with_the_running_first(http, store):
    (boss,) = store.people("boss")
    for slug, starts, ends in [("soon", 1, 2), ("now", -1, 5), ("past", -3, -2)]:
        http.post("/api/v1/contests", json={"slug": slug, "rules": rules(starts, ends)}, headers=boss)
    assert re.findall(r'href="/contests/(\w+)"', http.get("/").text) == ["now", "soon"]


def lead(store):
    def climbs(db):
        return contest_service.lead(db, None, contests.find_contest(db, "cup"), RecentStandings())[1]

    return {each.standing.team: [round(score, 2) for _, score in each.steps] for each in store.do(climbs)}


def test_the_lead_steps_up_with_each_better_upload_that_counts_and_stops_at_a_freeze(http, store):
    store.publish("evonorm")
    both = {"problems": ["softmax", "evonorm"], "unsolved_speedup": 1}
    cup = Cup(http, store, "a", "b", "idle", freezes=-2, **both).enter_all()
    cup.send("a", 1, at=-11), cup.send("a", 25, at=-7), cup.send("a", 50, at=-6), cup.send("a", 100, at=-9)
    cup.send("a", 25, at=-5, slug="evonorm"), cup.send("a", 1, at=-4, environment=CPU)
    cup.send("b", 25, at=-8), cup.send("b", 1, at=-1)
    assert lead(store) == {"a": [1, 2, 4], "b": [2]}
    assert http.get("/contests/cup/lead").text.count("<circle") == 4
    for scoring, expected in [("speedup", [2, 10]), ("solved", [1, 1]), ("points", [100, 100])]:
        cup.change(scoring=scoring, **both)
        assert (lead(store)["b"], http.get("/contests/cup/lead").status_code) == (expected, 200)


@on_sqlite
def test_no_page_across_problems_reads_more_at_ten_times_the_users(http, store, monkeypatch):
    """SQLite counts the steps of its queries, which unlike their time a busy host does not change."""
    monkeypatch.setattr("kerneljudge_app.store.overall._TOP", overall._TOP.limit(3))
    steps, chance = [], random.Random(0)

    def watch(connection, *_):
        connection.connection.driver_connection.set_progress_handler(lambda: steps.append(1), 1)

    def work(names):
        for name in names:
            store.judged(str(name), result(time_us=chance.uniform(10, 90)), at=hours(-1))
        event.listen(store.engine, "before_cursor_execute", watch)
        steps.clear()
        assert all("/users/" in http.get(path).text for path in ("/", "/ranking"))
        return len(steps)

    few = work(range(4))
    assert work(range(4, 40)) < 1.1 * few
