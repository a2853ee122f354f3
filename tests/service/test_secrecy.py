"""No route shows an unopened problem or a frozen result. Each test reads every route, before and after the secret."""

import re

import pytest

from kerneljudge_app.store import problems
from tests.samples import problem
from tests.service.cup import CUP, Cup
from tests.service.store import rules
from tests.service.test_access import RULES
from tests.service.test_api import board

QUERIES = ("", "?live=true&everyone=true&device=cuda&again={id}&problem={slug}&search=s&name=a")
BY_CHANCE = re.compile(r':\d\d\.\d+|"[\d.]+%"|seconds [\d.]+')  # numbers that come from the clock


def everything(http, headers, slug, submission):
    """What each route that can be read answers, event streams too."""
    seen = {}
    for method, path in map(str.split, RULES):
        for address in (path + query for query in QUERIES if method == "GET"):
            names = {"slug": "cup" if "/contests" in path else slug, "number": 1, "name": "a"}
            names["id"] = submission.public_id if "submissions" in path or address != path else 1
            answer = http.get(address.replace(":path", "").format(**names), headers=headers, follow_redirects=False)
            seen[address] = BY_CHANCE.sub("", answer.text)
    return seen


def leaks(seen, *secrets):
    return sorted(address for address, text in seen.items() if any(secret in text for secret in secrets))


def test_nothing_shows_a_frozen_result_until_the_reveal(http, store):
    cup = Cup(http, store, "a", "mate", "rival", freezes=-5, team_size=2, releases_sources=True)
    cup.enter("mate", code=cup.enter("a").json()["code"]), cup.enter("rival")
    cup.send("a", 80, at=-6), cup.send("rival", 60, at=-6)
    frozen = cup.send("a", 7.31, at=-4, message="MARVEL")
    secrets = ("7.31", "7.3\xa0", "13.68", "13.67", "MARVEL", "SECRET", '"accepted"} 3', '"accepted"} 4')
    cup.change(freezes=-5, ends=-3, team_size=2, releases_sources=True)
    cup.send("a", 7.31, at=-1)  # practice would give the same time away
    assert leaks(everything(http, cup.headers["rival"], "softmax", frozen), *secrets) == []
    assert (cup.table(), board(http)["frozen_at"] is not None) == ([(1, "rival", 1.667), (2, "a", 1.25)], True)
    assert [row["cells"][0]["pending"] for row in cup.standings()["rows"]] == [0, 1]
    assert cup.table(live=True)[0] == (1, "a", 13.68)
    for name in ("a", "mate"):
        assert http.get(f"/api/v1/submissions/{frozen.public_id}/source", headers=cup.headers[name]).text == "SECRET"
    assert http.post(f"/api/v1/submissions/{frozen.public_id}/cancel", headers=cup.headers["mate"]).status_code == 403
    cup.post("reveal")
    shown = set(leaks(everything(http, {}, "softmax", frozen), *secrets))
    wanted = {"/users/{name:path}", "/contests/{slug}/standings", "/api/v1/contests/{slug}/standings.csv"}
    wanted |= {f"/api/v1/submissions/{{id}}/{part}" for part in ("events", "source", "results")}
    assert shown >= wanted | {"/api/v1/problems/{slug}/records", "/problems/{slug}/leaderboard", "/"}


def test_boards_follow_a_freeze_that_is_moved_and_another_contests_freeze(http, store):
    cup = Cup(http, store, "a").enter_all()
    cup.send("a", 80, at=-6), cup.send("a", 10, at=-4)
    for freezes, best in [(-5, 80), (-3, 10), (-5, 80), (None, 10)]:
        cup.change(freezes=freezes)
        assert (board(http)["entries"][0]["time_us"], cup.table()[0][2]) == (best, 100 / best)
    assert cup.post("reveal").status_code == 409
    http.post("/api/v1/contests", json={"slug": "other", "rules": rules(freezes=-5)}, headers=cup.boss)
    assert (board(http)["entries"][0]["time_us"], cup.table()[0][2]) == (80, 10)  # a contest heeds only its own freeze
    http.delete("/api/v1/contests/other", headers=cup.boss)
    assert board(http)["entries"][0]["time_us"] == 10


@pytest.mark.parametrize(
    ("settings", "is_pushed_hidden"), [("sqlite", False), ("postgresql", True)], indirect=["settings"]
)
def test_nothing_shows_a_problem_before_its_contest_starts_nor_to_those_outside_it(http, store, is_pushed_hidden):
    hidden = problem(header="# ENIGMA", manifest={"title": "ENIGMA", "tags": ["ENIGMA"]})
    store.do(problems.publish, hidden.model_copy(update={"slug": "riddle"}))
    private = {"problems": ["riddle"], "by_invitation": True, "hides_problems": not is_pushed_hidden}
    cup = Cup(http, store, "a", starts=1, **private).enter_all()
    http.put("/api/v1/problems/riddle/visibility", json={"hidden": is_pushed_hidden}, headers=cup.boss)
    trial, (stranger,) = cup.send("boss", 5, slug="riddle", message="ENIGMA"), store.people("stranger")

    def is_seen_by(headers):
        # An answer may repeat the slug that was asked for, so that is looked for under another.
        told = leaks(everything(http, headers, "riddle", trial), "ENIGMA")
        told += leaks(everything(http, headers, "absent", trial), "riddle")
        form = {"data": {"problem": "riddle"}, "files": {"file": b"pass"}}
        uploaded = http.post("/api/v1/submissions", headers=headers, **form).status_code == 202
        batch = http.post("/api/v1/batches", json={"key": "k"}, headers=headers).json().get("id")
        items = [{"name": "n", "source": "pass", "problem": "riddle"}]
        batched = http.post(f"/api/v1/batches/{batch}/items", json=items, headers=headers).status_code == 202
        assert uploaded == batched == bool(told and headers), told
        return bool(told)

    assert [is_seen_by(each) for each in ({}, cup.headers["a"])] == [False, False]
    answers = [http.get(f"/api/v1/problems/{slug}").text.replace(slug, "") for slug in ("riddle", "absent")]
    assert answers[0] == answers[1]
    cup.change(**private)
    assert [is_seen_by(each) for each in (stranger, cup.headers["a"])] == [False, True]
    cup.change(ends=-0.5, **private)
    opened = [http.get("/api/v1/problems/riddle", headers=each).status_code for each in (stranger, cup.headers["a"])]
    assert opened == [404 if is_pushed_hidden else 200, 200]


def test_a_problem_that_is_in_a_running_contest_stays_open_though_a_later_one_hides_it(http, store):
    cup = Cup(http, store, starts=1)
    assert http.get("/api/v1/problems/softmax").status_code == 404
    http.post("/api/v1/contests", json={"slug": "now", "rules": rules()}, headers=cup.boss)
    assert http.get("/api/v1/problems/softmax").status_code == 200


def test_sources_are_released_only_if_chosen_at_the_end_and_only_those_that_counted(http, store):
    cup = Cup(http, store, "a", releases_sources=True).enter_all()
    sent = [cup.send("a", 9, at=at).public_id for at in (-11, -5, -1)] + [cup.send("outsider", 9, at=-5).public_id]

    def readable():
        return [http.get(f"/api/v1/submissions/{id}/source").status_code == 200 for id in sent]

    assert readable() == [False] * 4
    cup.change(ends=-2)
    assert readable() == [False] * 4
    cup.change(ends=-2, releases_sources=True)
    assert readable() == [False, True, False, False]
    assert not re.search("key=", http.get(f"/submissions/{sent[1]}").text + http.get(f"{CUP}/standings").text)
