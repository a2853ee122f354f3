"""Points, weights, deadlines, caps, audiences and contributions, through the API."""

import csv
import io

import pytest

from kerneljudge.contract import CheckReport, Trial, load_problem
from kerneljudge_app.store import operations, queue
from tests.service.cup import CUP, Cup
from tests.service.store import hours, rules

on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
BOTH = ["softmax", "evonorm"]


def exported(cup):
    text = cup.http.get(f"{CUP}/standings.csv", headers=cup.boss).content.decode("utf-8-sig")
    return list(csv.reader(io.StringIO(text)))


def test_points_follow_thresholds_and_weights_and_each_problem_has_its_deadline(http, store):
    store.publish("evonorm")
    steps = [{"speedup": 4, "points": 100}, {"speedup": 2, "points": 80}]
    terms = {
        "softmax": {"points": 50, "thresholds": steps},
        "evonorm": {"weight": 3, "points": 10, "ends_at": hours(-3).isoformat()},
    }
    cup = Cup(http, store, "a", "b", "c", "d", problems=BOTH, scoring="points", terms=terms, ends_at=None).enter_all()
    for name, time_us, at, slug in [
        ("a", 50, -1, "softmax"),  # exactly twice as fast
        ("a", 10, -1, "evonorm"),  # late
        ("b", 51, -1, "softmax"),
        ("b", 50, -4, "evonorm"),
        ("c", 20, -1, "softmax"),
    ]:
        cup.send(name, time_us, at, slug)
    rows = cup.standings()["rows"]
    assert [(row["rank"], row["team"], row["points"]) for row in rows] == [
        (1, "c", 100),
        (2, "b", 80),
        (3, "a", 80),
        (4, "d", 0),
    ]
    assert rows[1]["score"] == pytest.approx((100 / 51 * 2**3) ** (1 / 4))
    assert [row["team"] for row in cup.standings(limit=1, offset=1)["rows"]] == ["b"]
    heading, _, second, *_ = exported(cup)
    assert [dict(zip(heading, second, strict=True))[name] for name in ("points", "evonorm points")] == ["80.0", "30.0"]
    assert "with no deadline" in http.get("/contests/cup").text
    assert ("Part of" in http.get("/problems/softmax").text, "Part of" in http.get("/problems/evonorm").text) == (
        True,
        False,
    )
    cup.change(problems=BOTH, scoring="points", terms=terms | {"evonorm": {"weight": 3, "points": 10}})
    assert [(row["team"], row["points"]) for row in cup.standings(limit=1)["rows"]] == [("a", 110)]


@on_sqlite
@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"terms": {"other": {"weight": 2}}}, "not listed"),
        ({"terms": {"softmax": {"ends_at": hours(11).isoformat()}}}, "between the contest's start and its deadline"),
        ({"terms": {"softmax": {"thresholds": [{"speedup": 2, "points": 99}]}}}, "must not get fewer points"),
        ({"scoring": "contributions"}, "must take proposals"),
    ],
)
def test_rules_that_contradict_themselves_are_refused(boss, changes, reason):
    assert reason in boss("POST", "contests", json={"slug": "cup", "rules": rules(**changes)}).json()["detail"]


def test_the_cap_refuses_uploads_and_those_sent_before_entering_do_not_get_round_it(http, store):
    cup = Cup(http, store, "a", "b", "early", team_size=2, max_ranked_uploads=2)
    cup.enter("b", code=cup.enter("a").json()["code"])
    for at, time_us in enumerate((80, 50, 10)):
        cup.send("early", time_us, at - 5)
    cup.enter("early")
    assert cup.table()[0] == (1, "early", 2)

    def upload(name, key, mode="ranked"):
        form = {"data": {"problem": "softmax", "mode": mode}, "files": {"file": ("s.py", b"pass")}}
        return http.post("/api/v1/submissions", **form, headers=cup.headers[name] | {"Idempotency-Key": key})

    answers = [upload(*each) for each in (("a", "1"), ("b", "2"), ("a", "3"), ("b", "2"), ("a", "4", "scratch"))]
    assert [each.status_code for each in answers] == [202, 202, 409, 202, 202]
    assert "the limit is 2" in answers[2].json()["detail"]
    batch = http.post("/api/v1/batches", json={"key": "k"}, headers=cup.headers["a"]).json()["id"]
    items = [{"name": "one", "problem": "softmax", "source": "pass"}]
    assert http.post(f"/api/v1/batches/{batch}/items", json=items, headers=cup.headers["a"]).status_code == 409
    assert "Ranked uploads left: 0" in http.get("/problems/softmax", headers=cup.headers["a"]).text
    cup.change(team_size=2)
    assert cup.table()[0] == (1, "early", 10)


def test_restricted_standings_are_not_given_away_by_boards_or_submissions(http, store):
    cup = Cup(http, store, "a", "b", standings_for="organizers").enter_all()
    (stranger,) = store.people("stranger")
    sent = cup.send("a", 50).public_id
    viewers = [{}, stranger, cup.headers["b"], cup.boss]

    def seen():
        paths = (f"{CUP}/standings", f"{CUP}/standings.csv", "/contests/cup/standings", f"/api/v1/submissions/{sent}")
        answers = [
            {http.get(path, headers=each, follow_redirects=False).is_success for path in paths} for each in viewers
        ]
        told = [{http.get(CUP, headers=each).json()["may_see_standings"]} for each in viewers]
        assert answers == told
        return [each.pop() for each in answers], http.get("/api/v1/problems/softmax/leaderboard").json()["total"]

    assert seen() == ([False, False, False, True], 0)
    cup.change(standings_for="entrants")
    assert seen() == ([False, False, True, True], 0)
    cup.change()
    assert seen() == ([True] * 4, 1)


@on_sqlite
def test_terms_are_as_secret_as_their_problems_and_late_uploads_are_not_released(http, store):
    terms = {"softmax": {"ends_at": hours(-3).isoformat()}}
    cup = Cup(http, store, "a", starts=1, terms={"softmax": {"weight": 2}}).enter_all()
    assert "softmax" not in http.get(CUP).text
    cup.change(ends=-1, terms=terms, releases_sources=True)
    sent = [cup.send("a", 50, at).public_id for at in (-4, -2)]
    assert [http.get(f"/api/v1/submissions/{id}/source").status_code for id in sent] == [200, 401]


def reference(body, init="pass", size=16):
    return f"""
import torch
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        {init}
    def forward(self, x):
        return {body}
def get_inputs():
    return [torch.rand({size} * 2)]
"""


def propose(cup, name, source, speedup=2.0, **trial):
    draft = {"title": "Op", "reference": source, "solution": "s", "prompt": "p", "contest": "cup"}
    id = cup.http.post("/api/v1/proposals", json=draft, headers=cup.headers[name]).json()["id"]
    known = {"path": "submissions/accepted/solution.py", "expected": "accepted", "message": "", "speedup": speedup}
    trials = [Trial(**known, **{"verdict": "accepted", "is_skipped": False} | trial)]
    report = CheckReport(problem="op", problem_version="v", trials=trials)
    cup.store.do(queue.finish, cup.store.claim().lease, report, 1)
    return f"/api/v1/proposals/{id}"


def test_the_same_operator_is_known_under_other_names_and_sizes():
    relus = [
        reference("torch.relu(x)"),
        reference("x.relu()", size=99),
        reference("self.f(x)", "self.f = torch.nn.ReLU()"),
    ]
    others = [reference(body) for body in ("torch.relu(x) + 1", "torch.tanh(x)", "-torch.tanh(x)", "x @ x", "x * x")]
    assert len(set(map(operations.digest_of, relus))) == 1
    assert len(set(map(operations.digest_of, [*others, relus[0], "not Python", "(" * 1000]))) == len(others) + 3


def test_a_reviewer_sees_flags_and_gives_marks_that_can_be_corrected(http, store):
    cup = Cup(http, store, "a", "b", "idle", problems=[], scoring="contributions", takes_proposals=True).enter_all()
    first = propose(cup, "a", reference("torch.relu(x)"))
    again = propose(cup, "b", reference("x.relu()", size=9), speedup=0.9)
    known = propose(cup, "b", load_problem("softmax").reference, None, verdict="unsupported", is_skipped=True)

    def flags(path, viewer=cup.boss):
        return [
            (each["kind"], each["problem"] or each["proposal"])
            for each in http.get(path, headers=viewer).json()["flags"]
        ]

    assert [flags(first), flags(again, cup.headers["b"])] == [[], []]
    assert flags(again) == [("repeats", 1), ("no_faster", None)]
    assert flags(known) == [("repeats", "softmax"), ("not_run", None)]

    def decide(path, slug, **marks):
        return http.put(f"{path}/decision", json={"accept": True, "slug": slug, **marks}, headers=cup.boss)

    assert "at most 5" in decide(first, "relu", rubric={"Time": 6}).json()["detail"]
    assert "no criterion" in decide(first, "relu", rubric={"Style": 1}).json()["detail"]
    decide(first, "relu", rubric={"Time": 5})
    assert (flags(first), flags(again)[0]) == ([], ("repeats", "relu"))
    revision = decide(again, "relu-2", rubric={"Time": 2, "Bandwidth": 3}).json()["revision"]
    assert [(row["rank"], row["is_tied"]) for row in cup.standings()["rows"]] == [(1, True), (1, True), (3, False)]
    marks = {"rubric": {"Time": 5}, "prompt_bonus": 0.5}
    answers = [http.put(f"{again}/marks?revision={revision}", json=marks, headers=cup.boss) for _ in range(2)]
    assert [each.status_code for each in answers] == [200, 409]
    assert exported(cup) == [
        ["rank", "team", "members", "accepted", "rubric_points", "prompt_bonus", "disqualified"],
        ["1", "b", "b", "1", "5.0", "0.5", ""],
        ["2", "a", "a", "1", "5.0", "0.0", ""],
        ["3", "idle", "idle", "0", "0.0", "0.0", ""],
    ]
    assert (http.get(CUP).json()["rules"]["problems"], http.get("/problems/relu").status_code) == ([], 200)
