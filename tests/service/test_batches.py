"""Batches: reading them, their routes, the command, and the stand-in for KernelBench's evaluator."""

import json
import os
import signal

import httpx
import pytest

from kerneljudge.batches.journal import Journal
from kerneljudge.batches.sources import BatchError, read_batch
from kerneljudge.client import Client
from kerneljudge.contract.batch import ItemOutcome, ItemResult, Score
from kerneljudge.kernelbench import JudgeError, eval_kernel_against_ref
from kerneljudge_app.settings import Settings
from kerneljudge_app.store import queue
from tests.authoring.test_importers import write
from tests.processes import KERNELJUDGE, cli, eventually, running, serving
from tests.samples import problem, submission
from tests.service.store import Store, result
from tests.service.test_api import bearer, board

REFERENCE = problem().reference


def jsonl(path, *rows, encoding="utf-8"):
    path.write_text("\r\n\r\n".join(json.dumps(row, ensure_ascii=False) for row in rows), encoding=encoding)
    return path


HELD = result(time_us=1, held="It is faster than the memory.")


def score_of(*results):
    return Score.of(ItemOutcome.of(ItemResult(name="item", result=each)) for each in results)


def test_fast_p_leaves_out_judge_errors_and_unsupported_kernels():
    judged = [result(time_us=40), result(time_us=100), result(), result("wrong_answer")]
    score = score_of(*judged, result("judge_error"), result("unsupported"), result("unsupported"))
    assert (score.judged, score.judge_errors, score.unsupported, score.held) == (4, 1, 2, 0)
    assert score.fast_p == {"0": 0.75, "0.5": 0.5, "0.8": 0.5, "1": 0.25, "1.5": 0.25, "2": 0.25}


def test_a_held_time_counts_as_accepted_and_is_left_out_of_the_speeds():
    score = score_of(HELD, HELD, result(time_us=40), result("wrong_answer"))
    assert (score.judged, score.held) == (4, 2)
    assert score.fast_p == {"0": 0.75, "0.5": 0.5, "0.8": 0.5, "1": 0.5, "1.5": 0.5, "2": 0.5}
    assert score_of(HELD).fast_p == {"0": 1, "0.5": 0, "0.8": 0, "1": 0, "1.5": 0, "2": 0}


def test_a_resumed_batch_keeps_an_unsound_result_and_a_held_one(tmp_path):
    work = read_batch(jsonl(tmp_path / "b.jsonl", *({"name": name, "source": name, "problem": "p"} for name in "abc")))
    journal = Journal(tmp_path / "out.jsonl", work)
    journal.add(ItemResult(name="a", result=result("judge_error", unsound=True)))
    journal.add(ItemResult(name="b", result=HELD))
    resumed = Journal(tmp_path / "out.jsonl", work)
    assert [item.name for item in resumed.remaining] == ["c"]
    assert (resumed.score.judge_errors, resumed.score.held) == (1, 1)


def test_a_held_time_joins_fast_p_once_it_is_cleared_on_the_service_and_in_a_resumed_command(tmp_path):
    rows = [{"name": name, "source": name, "problem": "softmax"} for name in "abcd"]
    out, data = tmp_path / "out.jsonl", tmp_path / "data"
    command = ["batch", jsonl(tmp_path / "b.jsonl", *rows), "--out", out, "--json"]
    with serving("--data", data, "--no-worker") as (_, url), Store(Settings(data=data)) as store:
        token = store.token("boss", "organizer")
        service = {"KERNELJUDGE_URL": url, "KERNELJUDGE_TOKEN": token}
        with running([*KERNELJUDGE, *map(str, command)], env=os.environ | service) as first:
            claims = [eventually(store.claim) for _ in rows]
            for claim, outcome in zip(claims, [HELD, HELD, result(time_us=500), result("unsupported")], strict=True):
                store.do(queue.finish, claim.lease, outcome, 1)
            assert first.wait(60) == 0

        def scores():
            done = cli(*command, **service)
            with Client(url, token) as client:
                score = client.batch(done.stderr.split()[1]).score
            assert Score.model_validate_json(done.stdout) == score
            return score.judged, score.unsupported, score.held, score.fast_p["0"], score.fast_p["1"]

        assert scores() == (3, 1, 2, 1, 0)
        for claim, review in zip(claims, ["cleared", "refused"], strict=False):
            path = f"{url}/api/v1/submissions/{claim.submission_id}/review"
            httpx.put(path, json={"review": review}, headers=bearer(token)).raise_for_status()
        assert scores() == (3, 1, 1, 1, 0.5)
        assert store.claim() is None
    assert [json.loads(line)["name"] for line in out.read_text().splitlines()] == [*"abcd", "a"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_lines_are_read_however_they_were_saved_and_an_empty_kernel_is_invalid(tmp_path, encoding):
    rows = [{"source": "# 核\u2028\n", "problem": "p"}, {"name": "empty", "source": "", "reference": "r"}]
    work = read_batch(jsonl(tmp_path / "b.jsonl", *rows, encoding=encoding))
    assert [(item.name, item.source) for item in work.items] == [("line-1", "# 核\u2028\n")]
    assert [(line.name, line.result.verdict) for line in work.refused] == [("empty", "invalid")]


def test_every_bad_item_is_named_before_anything_is_judged(tmp_path):
    good = {"name": "a", "source": "x", "problem": "p"}
    path = jsonl(tmp_path / "b.jsonl", good, good, {"source": "x"}, {"code": "x"}, good | {"name": "b", "Entry": "f"})
    with pytest.raises(
        BatchError, match=r"(?s)line-3: the name 'a'.*line-5: .*either.*line-7: .*`source`.*line-9: .*Entry"
    ):
        read_batch(path)
    with pytest.raises(BatchError, match="name: It may not hold a line break"):
        read_batch(jsonl(path, good | {"name": "a\n"}))


def test_a_folder_of_pairs_and_a_kernelbench_run_folder(tmp_path):
    files = {
        "pairs/one/reference.py": "r",
        "pairs/one/submission.cu": "s",
        "pairs/one/parts/a.cuh": "h",
        "run/level_2_problem_1_sample_0_kernel.py": "k",
    }
    write(tmp_path, files | {"kb/KernelBench/level2/1_A.py": "first", "kb/KernelBench/level2/10_B.py": "tenth"})
    found = [*read_batch(tmp_path / "pairs").items, *read_batch(tmp_path / "run", references=tmp_path / "kb").items]
    assert [(each.name, each.reference, each.source) for each in found] == [
        ("one", "r", "s"),
        ("level_2_problem_1_sample_0", "first", "k"),
    ]
    assert found[0].code.files == {"submission.cu": "s", "parts/a.cuh": "h"}
    with pytest.raises(BatchError, match="--references"):
        read_batch(tmp_path / "run")


def test_a_results_file_resumes_past_a_torn_line_and_a_changed_item_but_is_never_another_file(tmp_path):
    rows, out = [{"name": name, "source": name, "problem": "p"} for name in "abc"], tmp_path / "out.jsonl"
    journal = Journal(out, read_batch(jsonl(tmp_path / "b.jsonl", *rows)))
    for name in "abc":
        journal.add(ItemResult(name=name, result=result()))
    out.write_bytes(out.read_bytes()[:-30])
    work = read_batch(jsonl(tmp_path / "b.jsonl", rows[0], rows[1] | {"source": "y"}, rows[2]))
    assert [item.name for item in Journal(out, work).remaining] == ["b", "c"]
    assert out.read_text().endswith("}\n")
    with pytest.raises(BatchError, match="is not a result"):
        Journal(tmp_path / "b.jsonl", work)


def test_references_need_a_right_and_are_never_ranked_and_items_can_be_sent_twice(http, store):
    alpha, boss = bearer(store.token("alpha")), bearer(store.token("boss", "organizer"))
    path = "/api/v1/batches/" + http.post("/api/v1/batches", json={"key": "k"}, headers=alpha).json()["id"]
    reference = http.get("/api/v1/problems/softmax").json()["reference"]
    items = [{"name": "a", "source": "a", "reference": reference}, {"name": "b", "source": "b", "problem": "softmax"}]
    assert (http.post(f"{path}/items", json=items[::-1], headers=alpha).status_code, store.claim()) == (403, None)
    http.put("/api/v1/rights", json={"user": "alpha", "may_send_references": True}, headers=boss)
    first, again = (http.post(f"{path}/items", json=items, headers=alpha).json() for _ in range(2))
    assert first == again
    assert http.post(f"{path}/items", json=[items[1] | {"source": "c"}], headers=alpha).status_code == 409
    for time_us, is_organizers in ((10, False), (80, True)):
        claim = store.claim()
        assert claim.is_organizers_problem == is_organizers
        store.do(queue.finish, claim.lease, result(time_us=time_us), 1)
    assert [entry["time_us"] for entry in board(http)["entries"]] == [80]
    assert [each["slug"] for each in http.get("/api/v1/problems").json()] == ["softmax"]
    status = http.get(path, headers=alpha).json()
    assert (status["total"], status["unfinished"], status["score"]["fast_p"]["2"]) == (2, 0, 0.5)
    lines = [json.loads(line) for line in http.get(f"{path}/results", headers=alpha).text.splitlines()]
    assert [(line["name"], line["submission_id"]) for line in lines] == list(first.items())
    assert http.get(f"{path}/results", params={"after": lines[-1]["cursor"]}, headers=alpha).text == ""


ROWS = [
    {"name": "right", "source": submission(), "reference": REFERENCE},
    {"name": "wrong", "source": submission("return x"), "reference": REFERENCE},
    {"name": "empty", "source": " ", "reference": REFERENCE},
    {"name": "broken", "source": submission(), "reference": "raise ValueError"},
]
VERDICTS = {"right": "accepted", "wrong": "wrong_answer", "empty": "invalid", "broken": "judge_error"}


def verdicts_in(out):
    lines = [json.loads(line) for line in out.read_text().splitlines()]
    assert len(lines) == len({line["name"] for line in lines})
    return {line["name"]: line["result"]["verdict"] for line in lines}


def test_a_batch_runs_with_no_service(tmp_path, device):
    out = tmp_path / "out.jsonl"
    done = cli(
        "batch", jsonl(tmp_path / "b.jsonl", *ROWS), "--local", "--device", device, "--out", out, "--mode", "test"
    )
    assert (done.returncode, verdicts_in(out)) == (3, VERDICTS), done.stderr
    assert "Left out of every figure: 1 judge error(s) and 0 unsupported." in done.stdout
    assert ["pass@1", "0.333"] in map(str.split, done.stdout.splitlines())


def test_a_batch_resumes_after_an_interruption_and_is_judged_once(tmp_path):
    out, data = tmp_path / "out.jsonl", tmp_path / "data"
    command = ["batch", jsonl(tmp_path / "b.jsonl", *ROWS), "--out", out, "--mode", "test", "--json"]
    with serving("--data", data, "--device", "cpu") as (_, url), Store(Settings(data=data)) as store:
        service = {"KERNELJUDGE_URL": url, "KERNELJUDGE_TOKEN": store.token("boss", "organizer")}
        with running([*KERNELJUDGE, *map(str, command)], env=os.environ | service) as first:
            eventually(lambda: sum(store.do(queue.waiting).values()))
            first.send_signal(signal.SIGKILL)
        done = cli(*command, **service)
        assert (json.loads(done.stdout)["judged"], verdicts_in(out)) == (3, VERDICTS), done.stderr
        with Client(url, service["KERNELJUDGE_TOKEN"]) as client:
            assert client.batch(done.stderr.split()[1]).total == 3
            assert eval_kernel_against_ref(REFERENCE, submission(), client=client).correctness


def test_the_stand_in_for_kernelbenchs_evaluator_gives_its_fields():
    timed = eval_kernel_against_ref(
        REFERENCE, submission(), 42, num_correct_trials=5, measure_performance=True, device="cpu"
    )
    assert (timed.compiled, timed.correctness, timed.runtime) == (True, True, timed.result.time_us / 1000)
    assert timed.ref_runtime == timed.ref_runtime_stats["mean"] == timed.result.baseline_us / 1000
    for source, is_compiled, key in [
        (submission("return x"), True, "correctness_issue"),
        ("", False, "compilation_error"),
    ]:
        failed = eval_kernel_against_ref(REFERENCE, source, device="cpu")
        assert (failed.compiled, failed.correctness, failed.runtime, key in failed.metadata) == (
            is_compiled,
            False,
            -1,
            True,
        )
    with pytest.raises(JudgeError, match="ValueError"):
        eval_kernel_against_ref("raise ValueError", submission(), device="cpu")
