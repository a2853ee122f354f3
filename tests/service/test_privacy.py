"""Hidden cases and held times, as each role sees them."""

import pytest

from kerneljudge.contract import Case, CaseResult, Withheld, load_problem
from kerneljudge_app.store import problems
from tests.service.store import result


@pytest.fixture
def bearer(store):
    roles = {"alpha": "contestant", "chair": "organizer"}
    return {None: {}} | {name: {"Authorization": f"Bearer {store.token(name, role)}"} for name, role in roles.items()}


def test_a_hidden_case_is_shown_to_organizers_alone(http, store, bearer):
    softmax = load_problem("softmax")
    cases = (softmax.manifest.cases[0], Case(name="the_secret", hidden=True, gpu={"ROWS": 1}))
    store.do(
        problems.publish, softmax.model_copy(update={"manifest": softmax.manifest.model_copy(update={"cases": cases})})
    )
    masked = CaseResult(name="hidden-1", hidden=True, passed=False, calls_checked=0)
    submission = store.judged("alpha", result("wrong_answer", cases=[masked], withheld=Withheld(message="the_secret")))
    routes = ["/api/v1/problems/softmax", f"/api/v1/submissions/{submission.public_id}"]
    pages = ["/problems/softmax", f"/submissions/{submission.public_id}?key={submission.view_key}"]
    for viewer, headers in bearer.items():
        seen = [
            path for path in routes + pages if "the_secret" in http.get(path, headers=headers).raise_for_status().text
        ]
        assert seen == ([*routes, pages[1]] if viewer == "chair" else [])
    assert "is also 1 hidden case" in http.get(pages[0]).text


def test_a_held_time_is_ranked_only_once_an_organizer_clears_it(http, store, bearer):
    usual = store.judged("alpha", result(time_us=50)).public_id
    held = store.judged("alpha", result(time_us=1, held="It is too fast.")).public_id

    def best_us():
        return [entry["time_us"] for entry in http.get("/api/v1/problems/softmax/leaderboard").json()["entries"]]

    def review(id, decision, viewer="chair"):
        return http.put(f"/api/v1/submissions/{id}/review", json={"review": decision}, headers=bearer[viewer])

    def waiting():
        return [each["id"] for each in http.get("/api/v1/held", headers=bearer["chair"]).json()]

    assert (best_us(), waiting()) == ([50], [held])
    assert "It is too fast." in http.get(f"/submissions/{held}", headers=bearer["alpha"]).text
    assert [review(held, "cleared", viewer).status_code for viewer in (None, "alpha")] == [401, 403]
    assert [http.get("/api/v1/held", headers=bearer[viewer]).status_code for viewer in (None, "alpha")] == [401, 403]
    assert (review(usual, "refused").status_code, review(held, "maybe").status_code, best_us()) == (409, 422, [50])
    assert (review(held, "cleared").json()["review"], best_us(), waiting()) == ("cleared", [1], [])
    assert (review(held, "refused").json()["review"], best_us(), waiting()) == ("refused", [50], [])
