"""Scratch runs, comparisons and machine code, as the service takes and shows them."""

import pytest

from kerneljudge_app.store import queue
from tests.service.store import result

pytestmark = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)


def test_sizes_make_a_scratch_run_that_only_its_owner_can_read_and_bad_ones_queue_nothing(http, store):
    owner, other = store.people("owner", "other")

    def send(sizes):
        form = {"problem": "softmax", "sizes": sizes}
        return http.post("/api/v1/submissions", data=form, files={"file": "pass"}, headers=owner)

    for sizes, cause in (("rows=3", "Its sizes are ROWS, COLS."), ("ROWS=a", "not a size"), ("ROWS=2x2", "one number")):
        refusal = send(sizes)
        assert (refusal.status_code, cause in refusal.text) == (422, True)
    assert store.claim() is None
    sent = send("ROWS=424242").json()
    claim = store.claim()
    assert (sent["mode"], claim.mode, claim.sizes) == ("scratch", "scratch", {"ROWS": 424242})
    case = {"name": "own-sizes", "passed": True, "calls_checked": 3, "time_us": 5, "baseline_us": 9, "speedup": 1.8}
    store.do(queue.finish, claim.lease, result(mode="scratch", sizes=claim.sizes, cases=[case]), 1)
    id = sent["id"]
    for address in (f"/submissions/{id}", f"/api/v1/submissions/{id}", f"/problems/softmax?again={id}"):
        assert ["424242" in http.get(address, headers=each).text for each in (owner, other)] == [True, False]
    assert http.get(f"/api/v1/submissions/{id}", headers=other).json()["result"]["cases"] == []
    assert http.get("/api/v1/problems/softmax/leaderboard").json()["entries"] == []
