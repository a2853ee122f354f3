"""Batch files as generators write them, and the figures, comparison and report of their results."""

import json
import random
from itertools import combinations
from types import SimpleNamespace

import pytest

from kerneljudge.batches import run_on_service
from kerneljudge.batches.journal import Journal
from kerneljudge.batches.sources import BatchError, read_batch
from kerneljudge.batches.summary import Sample, pass_at, summarise
from kerneljudge.client import ClientError
from kerneljudge.contract import Result, Verdict
from kerneljudge.contract.batch import Item, ItemOutcome, ItemResult
from tests.processes import cli_in_process

MARKUP = "<script>alert(1)</script>\x1b[31m"


def result(speedup=None, verdict="accepted"):
    times = {"time_us": 100 / speedup, "baseline_us": 100, "speedup": speedup} if speedup else {}
    return Result(verdict=verdict, message="", problem="inline", problem_version="abc", mode="ranked", **times)


def batch_of(folder, *rows):
    (path := folder / "batch.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return read_batch(path)


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("dump", [json.dumps, lambda rows: "\n" + json.dumps(rows, indent=2).replace("\n", "\r\n")])
def test_an_array_with_numbers_for_names_and_missing_values_is_read(tmp_path, dump):
    rows = [
        {"name": 7, "source": "x", "problem": "p", "entry": None, "mode": None, "reward": float("nan")},
        {"source": None, "problem": "p", "reference": None},
    ]
    (path := tmp_path / "batch.json").write_text(dump(rows), encoding="utf-8-sig")
    work = read_batch(path)
    assert [(item.name, item.mode) for item in work.items] == [("7", "ranked")]
    assert [(line.name, line.result.verdict) for line in work.refused] == [("item-2", "invalid")]
    assert work.labels[0].extra == {"reward": None}


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('\n[{"source": "x"},\n{]', "line 3 column 2"),
        ('{"source": "x", "problem": "p", "Mode": "test"}', "line-1: the key 'Mode' may mean `mode`"),
        ('{"source": "x", "problem": "p", "prompt": "\\ud83d"}', "line-1: "),
        ('{"source": 3, "problem": "p"}', "line-1: .*`source` is text"),
        ("[" * 100_000, "is not one"),
        ('[{"source": "x", "deep": ' + "[" * 50 + "]" * 50 + "}]", "Item 1 .* nested deeper"),
    ],
    ids=["broken array", "misspelt key", "half a pair", "number as source", "endless array", "deep item"],
)
def test_a_file_that_cannot_be_read_is_refused_with_its_place(tmp_path, text, reason):
    (path := tmp_path / "batch.json").write_text(text)
    with pytest.raises(BatchError, match=reason):
        read_batch(path)


def test_identical_items_are_judged_once_and_each_gets_its_own_keys_back(tmp_path):
    rows = [{"name": name, "source": "x", "problem": "p", "step": step} for step, name in enumerate("ab")]
    journal = Journal(out := tmp_path / "out.jsonl", batch_of(tmp_path, *rows))
    assert [item.name for item in journal.remaining] == ["a"]
    journal.add(ItemResult(name="a", result=result(2)))
    assert [(line["name"], line["extra"]) for line in lines_of(out)] == [("a", {"step": 0}), ("b", {"step": 1})]

    changed = batch_of(tmp_path, rows[0] | {"name": "c"}, rows[1] | {"step": 9})
    for _ in range(2):
        resumed = Journal(out, changed)
        assert (len(resumed.remaining), resumed.done, resumed.score.judged) == (0, 2, 2)
    assert [(line["name"], line["extra"]) for line in lines_of(out)[2:]] == [("c", {"step": 0}), ("b", {"step": 9})]


def test_a_results_file_of_the_first_release_is_resumed(tmp_path):
    work = batch_of(tmp_path, {"name": "a", "source": "x", "problem": "p"})
    old = ItemResult(name="a", result=result(2), digest=work.items[0].digest)
    (out := tmp_path / "out.jsonl").write_text(old.model_dump_json(exclude={"cursor", "cleared"}) + "\n")
    assert "2.00×" in cli_in_process("results", "summary", out).stdout
    assert len(Journal(out, work).remaining) == 0


@pytest.mark.parametrize("seed", range(5))
def test_pass_at_k_is_the_share_of_draws_that_hold_an_accepted_sample(seed):
    chance = random.Random(seed)
    accepted = [chance.random() < 0.3 for _ in range(8)]
    for k in range(1, 9):
        draws = [any(draw) for draw in combinations(accepted, k)]
        assert pass_at(k, 8, sum(accepted)) == pytest.approx(sum(draws) / len(draws))


def test_the_summary_goes_by_problem_and_by_level_and_leaves_out_what_says_nothing():
    right, wrong = Verdict.ACCEPTED, ItemOutcome(Verdict.WRONG_ANSWER)
    outcomes = {
        ("p10", "1"): [ItemOutcome(right, 4), ItemOutcome(right, 0.25), ItemOutcome(Verdict.JUDGE_ERROR)],
        ("p2", "1"): [wrong, wrong],
        ("held", "2"): [ItemOutcome(right, 900, is_held=True), wrong],
        ("unsound", "2"): [ItemOutcome(Verdict.JUDGE_ERROR)],
    }
    summary = summarise(Sample(*labels, outcome) for labels, each in outcomes.items() for outcome in each)
    overall = summary.overall
    assert (overall.problems, overall.pass_at_k) == (3, {1: 0.5, 2: pytest.approx(2 / 3)})
    assert (overall.geomean_speedup, overall.best_geomean_speedup) == pytest.approx((1, 4))
    assert (overall.fast_p["1"], overall.best_fast_p["0"], overall.best_fast_p["2"]) == (0.2, 2 / 3, 0.5)
    assert (summary.levels["1"].fast_p["1"], summary.levels["2"].fast_p) == (0.25, None)


def run_of(folder, name, speedups):
    """`speedups` has each problem's samples, in which 0 stands for a wrong answer and None for an untimed one."""
    samples = [(problem, speedup) for problem, each in speedups.items() for speedup in each]
    rows = [
        {"name": at, "source": f"x{at}", "reference": "r", "level": 1, "problem_id": problem}
        for at, (problem, _) in enumerate(samples)
    ]
    journal = Journal(folder / name, batch_of(folder, *rows))
    for at, (_, speedup) in enumerate(samples):
        journal.add(ItemResult(name=str(at), result=result(speedup, "wrong_answer" if speedup == 0 else "accepted")))
    return folder / name


def test_an_untimed_run_says_nothing_of_speed(tmp_path):
    path = run_of(tmp_path, "run.jsonl", {1: [None, 0]})
    cli_in_process("results", "report", path)
    for text in (cli_in_process("results", "summary", path).stdout, (tmp_path / "run.jsonl.html").read_text()):
        assert "pass@2" in text
        assert not any(word in text for word in ("fast", "geomean", "×"))


def test_two_runs_are_compared_on_the_problems_that_both_have(tmp_path):
    old = run_of(tmp_path, "old.jsonl", {1: [0, 0], 2: [2, 1], 3: [1, 1], 4: [9, 9]})
    new = run_of(tmp_path, "new.jsonl", {1: [0, 1], 2: [2.02, 1], 3: [3, 1]})
    rows = [line.split() for line in cli_in_process("results", "compare", old, new).stdout.splitlines()]
    assert ["pass@2", "0.667", "1.000"] in rows
    assert [row[3] for row in rows if row[:1] == ["level"]] == ["1", "3"]
    assert json.loads(cli_in_process("results", "compare", old, new, "--json").stdout)["only_old"] == [
        "level 1 problem 4"
    ]


def test_the_report_loads_nothing_and_keeps_the_users_text_as_text(tmp_path):
    path = run_of(tmp_path, "run.jsonl", {MARKUP: [0.5, 2], 2: [0, 1.5]})
    assert "\x1b" not in cli_in_process("results", "summary", path).stdout
    cli_in_process("results", "report", path, "--out", out := tmp_path / "report.html")
    page = out.read_text()
    assert (page.count("<polyline"), "&lt;script&gt;" in page) == (3, True)
    assert not any(word in page for word in ("<script", "src=", "href=", "url("))
    assert cli_in_process("results", "report", path, "--out", path).returncode == 2


def test_a_request_that_a_proxy_finds_too_large_is_sent_in_smaller_ones():
    taken, refusals = [], []

    def add_items(batch, items, device, replace):
        if sum(len(item.source) for item in items) > 10_000:
            refusals.append(len(items))
            raise ClientError("Too large.", 413)
        taken.extend(item.name for item in items)
        return {}

    client = SimpleNamespace(problem=lambda _: None, add_items=add_items)
    items = [Item(name=str(at), source="x" * 1000, problem="p") for at in range(500)]
    assert list(run_on_service(client, "batch", items)) == []
    assert (taken, len(refusals)) == ([item.name for item in items], 5)
    with pytest.raises(ClientError, match="Too large"):
        list(run_on_service(client, "batch", [Item(name="one", source="x" * 20_000, problem="p")]))
