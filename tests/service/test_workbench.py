"""Scratch runs, comparisons and machine code, as the service takes and shows them."""

import httpx
import pytest

from kerneljudge.contract import Timing
from kerneljudge.contract.comparison import Side, compare_sides
from kerneljudge.contract.counters import pack_report
from kerneljudge_app.store import queue
from tests.processes import cli_in_process
from tests.service.hosting import hosted
from tests.service.store import CPU, result


def timed(time_us, **fields):
    """Its interval reaches 2% to either side."""
    timing = Timing(burst_us=time_us, single_us=1, calls_per_burst=1, bursts=5, singles=5, blocking=False, drift=0.02)
    case = {"name": "rows", "passed": True, "calls_checked": 3, "time_us": time_us, "baseline_us": 100, "speedup": 1}
    return result(time_us=time_us, margin_us=0.02 * time_us, cases=[{**case, "timing": timing}], **fields)


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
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


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (timed(50), "The second is 2.00× as fast. The difference is real"),
        (timed(104.2), "The second is 1.04× as slow. The difference is real"),
        (timed(104), "within the noise"),
        (timed(50, environment=CPU), "on different devices"),
        (timed(50, sizes={"ROWS": 1}), "at different sizes"),
        (timed(50, disturbance="Busy."), "was disturbed"),
        (result("wrong_answer"), "its verdict is wrong_answer"),
        (None, "has no result"),
    ],
)
def test_a_difference_is_real_only_between_like_times_whose_intervals_do_not_overlap(second, message):
    assert message in compare_sides(Side("a", timed(100), None), Side("b", second, None)).message


def test_compare_prints_the_times_by_case_and_a_diff_of_sources_that_the_user_may_read(tmp_path):
    with hosted(tmp_path) as (url, store):
        tokens = [store.token(name) for name in ("owner", "other")]
        ids = [store.judged("owner", timed(us), source=f"same\nBLOCK = {us}\n").public_id for us in (100, 50)]
        own, others = (cli_in_process("compare", *ids, KERNELJUDGE_URL=url, KERNELJUDGE_TOKEN=each) for each in tokens)
    assert all("rows   100.0 ± 2.0 µs  50.0 ± 1.0 µs  2.00× as fast" in run.stdout for run in (own, others))
    assert " same\n-BLOCK = 100\n+BLOCK = 50\n" in own.stdout
    assert "BLOCK" not in others.stdout and "one is private" in others.stdout


def test_counters_and_their_report_reach_the_page_and_the_terminal_of_the_owner_alone(tmp_path):
    counters = [{"name": "rows<float>", "time_us": 12.5, "compute": 0.2, "memory": 0.9, "dram": 0.88}]
    made = result(time_us=None, mode="profile", counters=counters, profile_report=pack_report(b"NVR\0report"))
    with hosted(tmp_path) as (url, store):
        tokens = [store.token(name) for name in ("owner", "other")]
        id, without = (store.judged("owner", each).public_id for each in (made, timed(5)))
        own, others = (
            cli_in_process(
                "show", id, "--report", tmp_path / f"{at}.ncu-rep", KERNELJUDGE_URL=url, KERNELJUDGE_TOKEN=each
            )
            for at, each in enumerate(tokens)
        )
        headers = [{"Authorization": f"Bearer {each}"} for each in tokens]
        pages = [httpx.get(f"{url}/submissions/{id}", headers=each).text for each in headers]
        downloads = [httpx.get(f"{url}/api/v1/submissions/{id}/report", headers=each) for each in headers]
        assert httpx.get(f"{url}/api/v1/submissions/{without}/report", headers=headers[0]).status_code == 404
    for text in (own.stdout, pages[0]):
        assert "88%" in text and "only moving fewer bytes" in text
    assert "rows&lt;float&gt;" in pages[0] and f"/api/v1/submissions/{id}/report" in pages[0]
    assert "88%" not in others.stdout + pages[1] and downloads[1].status_code == 403
    assert [path.read_bytes() for path in tmp_path.glob("*.ncu-rep")] == [downloads[0].content] == [b"NVR\0report"]
    assert cli_in_process("show", id, "--report", "kernel.py").returncode == 2
