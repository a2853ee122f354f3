"""Problems that contestants propose."""

from kerneljudge.contract import CheckReport, Remark
from kerneljudge_app.store import queue
from tests.samples import problem, submission
from tests.service.cup import CUP, Cup
from tests.service.store import result

DRAFT = {"title": "Tanh 双曲", "reference": problem().reference, "solution": submission(), "prompt": "Write tanh."}
SLUG = "tanh-8b4eaee5"  # The digest stands for the letters that a slug cannot hold.


def checked(http, store, headers, flaws=(), **changes):
    """Returns its path."""
    answer = http.post("/api/v1/proposals", json=DRAFT | changes, headers=headers)
    assert (answer.status_code, answer.json()["state"]) == (202, "checking"), answer.text
    claim = store.claim()
    assert [each.source for each in claim.package.solutions] == [DRAFT["solution"]]
    store.do(queue.finish, claim.lease, CheckReport(problem="tanh", problem_version="v", flaws=flaws), 1)
    return f"/api/v1/proposals/{answer.json()['id']}"


def test_a_proposal_is_private_until_it_has_passed_its_check_and_been_accepted(http, store):
    author, boss = store.people("author", "boss")
    flawed = checked(http, store, author, [Remark(kind="zero", message="All zeros.")])
    path = checked(http, store, author)
    assert [each["state"] for each in http.get("/api/v1/proposals", headers=boss).json()] == ["waiting", "flawed"]
    assert [each["slug"] for each in http.get("/api/v1/problems", headers=boss).json()] == ["softmax"]
    for target, decision, reason in [
        (flawed, {"accept": True}, "passed its check"),
        (path, {"accept": False}, "Say in a comment"),
        (path, {"accept": True, "slug": "softmax"}, "already a problem"),
    ]:
        assert reason in http.put(f"{target}/decision", json=decision, headers=boss).json()["detail"]
    http.put(f"{path}/decision", json={"accept": False, "comment": "Too easy."}, headers=boss)
    seen = http.get(path, headers=author).json()
    assert (seen["state"], seen["comment"], seen["draft"]["prompt"]) == ("declined", "Too easy.", "Write tanh.")
    answers = [http.put(f"{path}/decision", json={"accept": True}, headers=boss) for _ in range(2)]
    assert (answers[0].json()["problem"], answers[1].status_code) == (SLUG, 409)
    page = http.get(f"/problems/{SLUG}").text
    assert ("Proposed by" in page, "class ModelNew" in page, "Write tanh." in page) == (True, False, False)
    assert (store.claim().code.source, store.claim()) == (DRAFT["solution"], None)


def test_an_accepted_proposal_counts_for_its_team_even_if_accepted_after_the_deadline(http, store):
    cup = Cup(http, store, "a", "b", problems=[], scoring="solved")
    refused = http.post("/api/v1/proposals", json=DRAFT | {"contest": "cup"}, headers=cup.enter_all().headers["a"])
    assert refused.status_code == 403
    cup.change(problems=[], scoring="solved", takes_proposals=True)
    paths = [checked(http, store, cup.headers[name], contest="cup") for name in "ab"]
    cup.change(problems=[], scoring="solved", ends=0)
    for path, decision in zip(paths, [{"slug": "aside", "counts": False}, {}], strict=True):
        http.put(f"{path}/decision", json={"accept": True, **decision}, headers=cup.boss)
        store.do(queue.finish, store.claim().lease, result(time_us=25), 1)
    assert (http.get(CUP).json()["rules"]["problems"], cup.table()) == ([SLUG], [(1, "b", 4), (2, "a", 0.1)])


def test_proposals_are_limited_in_size_and_number(http, store):
    (author,) = store.people("author")

    def status(**changes):
        return http.post("/api/v1/proposals", json=DRAFT | changes, headers=author).status_code

    assert [status(reference=" "), status(solution="#" * (2 << 20)), status(solution="#" * (4 << 20))] == [
        422,
        422,
        413,
    ]
    assert [status() for _ in range(21)] == [202] * 20 + [429]
