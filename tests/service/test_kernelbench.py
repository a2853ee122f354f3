"""What a researcher with KernelBench's files and scripts meets: precisions, rules, sizes and its own results file."""

import json

import pytest
import torch

from kerneljudge import judge
from kerneljudge.batches import eval_results
from kerneljudge.batches.sources import BatchError, read_batch
from kerneljudge.contract import CustomKernels, Environment, Package, save_package
from kerneljudge.contract.batch import Item, ItemResult
from kerneljudge.contract.messages import Message
from kerneljudge.kernelbench import (
    JudgeError,
    KernelExecResult,
    build_compile_cache,
    check_metadata_serializable_all_types,
    eval_kernel_against_ref,
    get_error_name,
    get_torch_dtype_from_string,
)
from kerneljudge_app.store import devices
from tests.authoring.test_importers import write
from tests.processes import cli_in_process
from tests.samples import problem, submission
from tests.service.hosting import hosted
from tests.service.store import result
from tests.service.test_batches import REFERENCE, jsonl
from tests.service.world import timed

LAYER = {"init": "self.layer = torch.nn.Linear(256, 256)", "arguments": "x, rows"}


def test_a_half_precision_casts_floating_inputs_and_weights_and_leaves_indices(device):
    inputs = "torch.randn(ROWS, 256), torch.randperm(ROWS)"
    reference = problem("return self.layer(x)[rows]", inputs=inputs, **LAYER).reference
    forward = """
        assert (x.dtype, self.layer.weight.dtype, rows.dtype) == (torch.bfloat16, torch.bfloat16, torch.int64)
        return (x.float() @ self.layer.weight.float().T + self.layer.bias)[rows].to(x.dtype)"""
    found = eval_kernel_against_ref(reference, submission(forward, **LAYER), device=device, precision=torch.bfloat16)
    assert found.correctness, found.metadata
    assert "wide" in found.result.cases[0].families
    assert get_torch_dtype_from_string("bf16") is torch.bfloat16


def test_a_deep_reference_is_sound_in_bfloat16_and_still_refuses_a_wrong_kernel():
    init = "self.layers = torch.nn.ModuleList(torch.nn.Linear(256, 256) for _ in range(16))"
    forward = "for layer in self.layers[:{}]:\n    x = torch.nn.functional.layer_norm(layer(x).relu(), [256])\nreturn x"
    deep = Item(name="n", source="pass", reference=problem(forward.format(16), init=init).reference, precision="bf16")
    right, wrong = (
        judge(deep.own_problem, submission(forward.format(count), init=init), device="cpu", mode="test")
        for count in (16, 15)
    )
    assert (right.verdict, wrong.verdict) == ("accepted", "wrong_answer"), right.message
    assert any(warning.startswith("In bf16 the reference is") for warning in right.warnings)


def test_a_gap_of_the_judge_is_no_failure_even_when_kernelbenchs_script_catches_it():
    with pytest.raises(JudgeError, match="absent_language") as caught:
        eval_kernel_against_ref(
            REFERENCE, submission(header="import absent_language\nabsent_language.jit()"), device="cpu"
        )
    for error, expected in ((caught.value, None), (RuntimeError("its own"), False)):
        metadata = {"other_error": f"error: {error}", "other_error_name": get_error_name(error)}
        recorded = KernelExecResult(compiled=False, correctness=False, metadata=metadata)
        assert (recorded.compiled, recorded.correctness) == (expected, False)
    with pytest.raises(JudgeError):
        eval_kernel_against_ref(REFERENCE, submission(), device="cuda:99")


def test_an_error_at_import_is_not_compiled_and_one_in_a_call_is():
    assert build_compile_cache("1 / 0")[::2] == (False, "Line 1: ZeroDivisionError: division by zero")
    found = eval_kernel_against_ref(REFERENCE, submission("return 1 / 0"), device="cpu")
    assert (found.compiled, found.correctness, found.metadata["runtime_error_name"]) == (True, False, "runtime_error")
    assert KernelExecResult.of(result("invalid", custom_kernels=CustomKernels(ran=False))).compiled
    assert not KernelExecResult.of(result("time_limit", message=Message("build_too_long", limit_s=1))).compiled
    assert check_metadata_serializable_all_types({"a": [ValueError("b")]}) == {"a": ["b"]}


def test_eval_results_has_kernelbenchs_shape_and_statistics(tmp_path):
    numbers = {"a": {"problem_id": 10}, "b": {"problem_id": "2"}, "c": {"problem_id": 10.0}}
    rows = [{"name": name, "source": name, "reference": "r", **keys} for name, keys in numbers.items()]
    results = [("a", result("compile_error")), ("c", result("unsupported")), ("b", result("wrong_answer"))]
    lines = [ItemResult(name=name, result=each) for name, each in [*results, ("a", timed(50))]]
    eval_results.write(path := tmp_path / "eval_results.json", read_batch(jsonl(tmp_path / "b.jsonl", *rows)), lines)
    written = json.loads(path.read_text())
    assert [
        (number, each["sample_id"], each["compiled"], each["correctness"], each["runtime"])
        for number, samples in written.items()
        for each in samples
    ] == [("2", 0, True, False, -1), ("10", 0, True, True, 0.05)]
    statistics = [written["10"][0]["runtime_stats"][key] for key in ("mean", "std", "min", "max", "num_trials")]
    assert statistics == pytest.approx([0.05, 0.001 / 1.349, 0.0485, 0.054, 9])
    for keys, reason in (({}, "needs a `problem_id`"), ({"problem_id": 1, "level": 2}, "another level")):
        with pytest.raises(BatchError, match=f"line-7 .*{reason}"):
            eval_results.number_samples(
                read_batch(jsonl(tmp_path / "b.jsonl", *rows, {"source": "d", "reference": "r", **keys}))
            )


def test_an_items_rules_go_before_the_batchs_and_are_not_for_stored_problems(tmp_path):
    own = {"precision": "fp32", "limits": {"run_s": 60}, "needs_custom_kernel": False}
    path = jsonl(tmp_path / "b.jsonl", {"source": "a", "reference": "r"}, {"source": "a", "reference": "r", **own})
    rules = {"precision": "fp16", "limits": {"run_s": 5, "build_s": 7}, "needs_custom_kernel": True}
    manifests = [item.own_problem.manifest for item in read_batch(path, rules=rules).items]
    assert [(m.precision, m.cast, m.limits.run_s, m.limits.build_s, m.needs_custom_kernel) for m in manifests] == [
        ("fp16", "fp16", 5, 7, True),
        ("fp32", None, 60, 7, False),
    ]
    for row, reason in (
        ({"problem": "softmax", "precision": "bf16"}, "`precision` is for an item with a `reference`"),
        ({"reference": "r", "limits": {"run": 5}}, "limits.run: Extra inputs"),
    ):
        with pytest.raises(BatchError, match=f"line-1: .*{reason}"):
            read_batch(jsonl(path, {"source": "a", **row}))


def test_items_as_pandas_and_people_write_them(tmp_path):
    rows = [{"level": 1, "problem_id": 3}, {"level": 1.0, "problem_id": 3.0, "precision": "torch.bfloat16"}]
    work = read_batch(jsonl(path := tmp_path / "b.jsonl", *({"source": "a", "reference": "r"} | row for row in rows)))
    assert {(each.level, each.problem) for each in work.labels} == {("1", "level 1 problem 3")}
    assert [item.precision for item in work.items] == [None, "bf16"]
    for row, reason in (
        ({"kernel": "a"}, r"no `source`.*\['kernel'\]"),
        ({"source": "a", "needs-custom-kernel": True}, "may mean `needs_custom_kernel`"),
    ):
        with pytest.raises(BatchError, match=f"line-1: .*{reason}"):
            read_batch(jsonl(path, row))


def test_a_run_folder_takes_imported_references_with_their_sizes(tmp_path):
    shrunk = problem(manifest={"cases": [{"name": "default", "gpu": {"ROWS": 8}}], "torch_compile": True})
    save_package(Package(problem=shrunk), tmp_path / "imported/level1_2_Tanh")
    write(tmp_path / "run", {"level_1_problem_2_sample_0_kernel.py": submission()})
    (item,) = read_batch(tmp_path / "run", references=tmp_path / "imported").items
    assert (item.own_problem.version, item.manifest.torch_compile) == (shrunk.version, False)


def test_sizes_that_the_device_cannot_hold_are_refused_before_anything_is_judged_or_are_shrunk(tmp_path):
    write(tmp_path / "checkout/level1", {"1_Tanh.py": REFERENCE.replace("ROWS = 64", "ROWS = 1 << 36")})
    write(tmp_path / "run", {"level_1_problem_1_sample_0_kernel.py": submission()})
    out, theirs = tmp_path / "out.jsonl", tmp_path / "eval_results.json"
    command = ["batch", tmp_path / "run", "--references", tmp_path / "checkout", "--local", "--device", "cpu"]
    command += ["--out", out, "--mode", "test", "--eval-results", theirs, "--needs-custom-kernel"]
    refused = cli_in_process(*command)
    assert (refused.returncode, out.read_text()) == (2, "")
    assert "level_1_problem_1_sample_0: 131,072.0 GiB a call" in refused.stderr
    fitted = cli_in_process(*command, "--fit")
    assert (fitted.returncode, "was shrunk to ROWS = 16384" in fitted.stderr) == (0, True), fitted.stderr
    assert "asks for a custom kernel" in json.loads(theirs.read_text())["1"][0]["metadata"]["runtime_error"]


def test_a_batch_for_a_service_is_set_against_its_smallest_device_before_anything_is_sent(tmp_path, monkeypatch):
    large = {"source": submission(), "reference": REFERENCE.replace("ROWS = 64", "ROWS = 1 << 20")}
    command = ["batch", jsonl(tmp_path / "batch.jsonl", large), "--out", tmp_path / "out.jsonl"]
    sent = []
    monkeypatch.setattr(
        "kerneljudge.cli.batch.run_on_service",
        lambda _, id, items, *__, **___: (None for _ in sent.extend(items) or ()),
    )
    with hosted(tmp_path / "data") as (url, store):
        login = {"KERNELJUDGE_URL": url, "KERNELJUDGE_TOKEN": store.token("boss", "organizer")}
        assert "Give that with --gpu-gib" in " ".join(cli_in_process(*command, "--fit", **login).stderr.split())
        for name, gib in {"Small": 4, "Large": 80}.items():
            store.do(devices.announce, name, [Environment(device="cuda", device_name=name, memory_bytes=gib << 30)])
        refused = cli_in_process(*command, **login)
        assert (refused.returncode, sent) == (2, [])
        assert "The device has 4 GiB" in " ".join(refused.stderr.split())
        cli_in_process(*command, "--device", "Large", **login)
        cli_in_process(*command, "--fit", **login)
    assert [item.own_problem.manifest.cases[0].gpu for item in sent] == [{}, {"ROWS": 1 << 17}]


def test_a_service_judges_by_an_items_rules_and_lists_batches(http, store, boss):
    (alpha,) = store.people("alpha")
    boss("PUT", "rights", json={"user": "alpha", "may_send_references": True})
    ids = [http.post("/api/v1/batches", json={"key": key}, headers=alpha).json()["id"] for key in "ab"]

    def add(name, **rules):
        item = {"name": name, "source": "pass", "reference": REFERENCE, **rules}
        return http.post(f"/api/v1/batches/{ids[0]}/items", json=[item], headers=alpha)

    assert "Only an organizer may raise the limit run_s" in add("long", limits={"run_s": 61}).json()["detail"]
    add("half", precision="bf16", limits={"run_s": 5}).raise_for_status()
    add("usual").raise_for_status()
    manifests = [store.claim().problem.manifest for _ in range(2)]
    assert [(each.cast, each.limits.run_s) for each in manifests] == [("bf16", 5), (None, 60)]
    listed = http.get("/api/v1/batches", headers=alpha).json()
    assert [(each["key"], each["total"], each["first_item"]) for each in listed] == [("b", 0, None), ("a", 2, "half")]
    assert boss("GET", "batches").json() == []
