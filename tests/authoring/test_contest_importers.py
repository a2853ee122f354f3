"""Problems in the formats of GPU MODE, FlashInfer-Bench and SOL-ExecBench. All of these files are our own."""

import json
from textwrap import dedent

import numpy as np
import pytest
import safetensors.numpy

from kerneljudge import judge
from kerneljudge.authoring.importers import Skipped, find_imports
from kerneljudge.contract import Measure, ProblemError, load_package, save_package
from tests.authoring.test_importers import write
from tests.processes import cli_in_process
from tests.service.hosting import hosted

TASK = """
files:
  - {name: submission.py, source: "@SUBMISSION@"}
  - {name: task.py, source: task.py}
  - {name: utils.py, source: ../utils.py}
  - {name: reference.py, source: reference.py}
  - {name: eval.py, source: eval.py}
description: Square each number.
config: {main: eval.py}
tests: [{size: 5000, seed: 1}, {size: 5000, seed: 2}]
benchmarks: [{size: 5000, seed: 3}]
"""
SQUARE = """
from __future__ import annotations
import torch
from task import input_t
from utils import make_match_reference

def generate_input(size, seed, kind="random"):
    generator = torch.Generator(device="cuda")
    generator.manual_seed(seed)
    x = torch.randn(size, device='cuda', generator=generator) if kind == "random" else torch.ones(size).cuda()
    assert torch.zeros(1, device="cuda") < 1
    return x, torch.empty(size, device="cuda")

def ref_kernel(data: input_t):
    x, out = data
    out[...] = x * x
    return out

check_implementation = make_match_reference(ref_kernel, rtol=1e-3, atol=1e-4)
"""


def gpu_mode(folder, task=TASK, gpus="[H100]", **files):
    usual = {"task.yml": task, "task.py": "input_t = tuple", "reference.py": SQUARE, "eval.py": "ROWS = 8"}
    write(folder / "set/square_py", usual | {f"{name}.py": dedent(text) for name, text in files.items()})
    write(folder / "set", {"utils.py": "def make_match_reference(reference, **limits): pass"})
    write(folder, {"set.yaml": f"problems: [{{directory: set/square_py, name: square_v2, gpus: {gpus}}}]"})
    return imported(folder)


def imported(source):
    (read,) = find_imports(source).values()
    return read()


def verdicts(problem, device, *sources):
    results = [judge(problem, dedent(source), device=device, mode="test") for source in sources]
    assert "judge_error" not in [each.verdict for each in results], results[0].message
    return [each.verdict for each in results]


def test_gpu_modes_submissions_run_unchanged_and_cannot_replay(tmp_path, device):
    fresh = "from task import input_t\ndef custom_kernel(data: input_t):\n    return data[0].square()"
    in_place = "import torch\ndef custom_kernel(data):\n    return torch.square(data[0], out=data[1])"
    replay = "kept = []\ndef custom_kernel(data):\n    kept.append(data[0].square())\n    return kept[0].clone()"
    save_package(gpu_mode(tmp_path / "theirs", submission=fresh).package, tmp_path / "square_v2")
    package = load_package(tmp_path / "square_v2")
    assert [(each.path, each.source) for each in package.solutions] == [("submissions/accepted/submission.py", fresh)]
    assert package.problem.manifest.measures == (Measure(name="allclose", rtol=1e-3, atol=1e-4),)
    assert package.problem.manifest.families == ("signs", "negative")
    assert verdicts(package.problem, device, fresh, in_place, replay) == ["accepted", "accepted", "wrong_answer"]


def test_gpu_modes_cases_keep_their_sizes_and_lose_their_seeds(tmp_path):
    task = TASK.replace("[{size: 5000, seed: 3}]", "[{size: 6000, seed: 3}, {size: 9000000, seed: 4}]")
    last, geom = (gpu_mode(tmp_path / f"{n}", task + text) for n, text in enumerate(["", "ranking_by: geom"]))
    assert last.package.problem.slug == "square_v2"
    assert [(c.name, c.timed, c.gpu["CASE"], c.cpu["CASE"]) for c in last.package.problem.manifest.cases] == [
        ("test-1", False, {"size": 5000}, {"size": 5000}),
        ("benchmark-1", False, {"size": 6000}, {"size": 6000}),
        ("benchmark-2", True, {"size": 9000000}, {"size": 5000}),
    ]
    assert [case.timed for case in geom.package.problem.manifest.cases] == [False, True, True]


def test_gpu_modes_time_limit_is_kept(tmp_path):
    found = [gpu_mode(tmp_path / f"{n}", TASK + text) for n, text in enumerate(["", "ranked_timeout: 900"])]
    assert [each.package.problem.manifest.limits.run_s for each in found] == [60, 900]


def test_a_check_of_properties_decides_and_a_test_with_constant_inputs_is_left_out(tmp_path):
    check = "def check_implementation(data, output):\n    return torch.allclose(output.abs(), data[0] ** 2), 'Not it.'"
    task = TASK.replace("seed: 2", "seed: 2, kind: ones")
    found = gpu_mode(tmp_path, task, reference=SQUARE.partition("check_implementation")[0] + check)
    assert found.notes == ["These tests were left out, since their answers can be known ahead: ones."]
    sources = [f"def custom_kernel(data):\n    return {answer}" for answer in ("-data[0] ** 2", "data[0] ** 4")]
    assert verdicts(found.package.problem, "cpu", *sources) == ["accepted", "wrong_answer"]


def test_the_default_tolerance_of_a_half_type_allows_other_sums_and_no_coarser_type(tmp_path):
    reference = """
        import torch
        from utils import make_match_reference
        def generate_input(size, seed):
            return torch.rand(size // 50, 64, dtype=torch.float16)
        def ref_kernel(x):
            return x @ x.T
        check_implementation = make_match_reference(ref_kernel)"""
    source = "def custom_kernel(x):\n    x = x.{}().flip(1)\n    return (x @ x.T).half()"
    problem = gpu_mode(tmp_path, reference=reference).package.problem
    assert verdicts(problem, "cpu", source.format("float"), source.format("bfloat16")) == ["accepted", "wrong_answer"]


def test_a_submission_of_two_functions_has_both_checked(tmp_path):
    reference = """
        import torch
        def generate_inputs(rows, size, seed):
            torch.manual_seed(seed)
            return torch.randn(rows, size), torch.randn(rows, size)
        def reference_forward(x):
            return x.sin()
        def reference_backward(x, above):
            return x.cos() * above"""
    right = "def sine_forward(x):\n    return x.sin()\ndef sine_backward(x, above):\n    return above * x.cos()"
    found = gpu_mode(tmp_path, reference=reference, submission=right, eval="ROWS = 2\ngenerate_inputs(ROWS, size)")
    assert verdicts(found.package.problem, "cpu", right, right.replace("above *", "")) == ["accepted", "wrong_answer"]


@pytest.mark.parametrize(
    ("changes", "kind", "reason"),
    [
        ({"gpus": "[MI300]"}, Skipped, "for AMD's GPUs alone"),
        ({"task": TASK + "multi_gpu: true"}, Skipped, "needs several GPUs"),
        ({"task": TASK + "\t["}, ProblemError, "not valid YAML.*line 12"),
        ({"task": TASK.replace("benchmarks", "benchmark")}, ProblemError, "benchmarks: Field required"),
        ({"reference": "pass"}, ProblemError, "does not define generate_input and ref_kernel"),
    ],
)
def test_a_task_that_cannot_be_imported_says_why(tmp_path, changes, kind, reason):
    with pytest.raises(kind, match=reason):
        gpu_mode(tmp_path, **changes)


DEFINITION = {
    "name": "scaled_rows",
    "axes": {"rows": {"type": "var"}, "width": {"type": "const", "value": 2048}},
    "inputs": {
        "table": {"shape": ["rows", "width"], "dtype": "bfloat16"},
        "order": {"shape": ["rows"], "dtype": "int32"},
        "scale": {"shape": None, "dtype": "float32"},
    },
    "outputs": {"picked": {"shape": ["rows", "width"], "dtype": "bfloat16"}},
    "reference": dedent("""
        import torch
        def run(table, order, scale):
            assert order.tolist() == [2, 0, 1] and scale == 0.75 and table.dtype is torch.bfloat16
            return (table[order].float() * scale).to(torch.bfloat16)"""),
}


def solution(name, entry_point, sources, **spec):
    listed = [{"path": path, "content": text} for path, text in sources.items()]
    spec["entry_point"] = entry_point
    return json.dumps({"name": name, "definition": "scaled_rows", "spec": spec, "sources": listed})


def test_a_trace_sets_saved_tensors_scalars_and_solutions_are_judged(tmp_path, device):
    def workload(path):
        order = {"type": "safetensors", "path": path, "tensor_key": "order"}
        given = {"table": {"type": "random"}, "order": order, "scale": {"type": "scalar", "value": 0.75}}
        return json.dumps({"workload": {"axes": {"rows": 3}, "inputs": given}})

    sources = {
        "main.py": "from .parts import pick\ndef go(table, order, by, out):\n    out.copy_(pick(table, order) * by)",
        "parts.py": "def pick(table, order):\n    return table[order]",
    }
    write(tmp_path / "definitions/gather", {"scaled_rows.json": json.dumps(DEFINITION)})
    write(tmp_path / "workloads/gather", {"scaled_rows.jsonl": f"{workload('./a.st')}\r\n\r\n{workload('absent.st')}"})
    write(tmp_path / "solutions", {"a.json": solution("given", "main.py::go", sources, language="python")})
    write(tmp_path / "solutions", {"b.json": solution("lost", "k.cu::go", {"other.cu": ""}, language="cuda")})
    safetensors.numpy.save_file({"order": np.array([2, 0, 1], np.int32)}, tmp_path / "a.st")
    found = imported(tmp_path)
    assert "1 of 2 workloads were left out. The first: Workload 2: It needs absent.st" in found.notes[0]
    assert "b.json was left out. It has no source k.cu" in found.notes[1]
    (given,), problem = found.package.solutions, found.package.problem
    wrong = "def run(table, order, scale):\n    return table * scale"
    assert (problem.manifest.precision, verdicts(problem, device, given.source, wrong)) == (
        "bf16",
        ["accepted", "wrong_answer"],
    )


def test_a_reference_that_names_the_inputs_in_another_order_gets_them_by_name(tmp_path):
    tensor = {"shape": ["rows", "width"], "dtype": "float32"}
    changes = {"inputs": dict.fromkeys("abc", tensor), "outputs": {"out": tensor}}
    definition = DEFINITION | changes | {"reference": "def run(b, c, a):\n    return a - b * c"}
    write(tmp_path / "definitions/gather", {"scaled_rows.json": json.dumps(definition)})
    as_listed = "def run(a, b, c):\n    return a - b * c"
    found = verdicts(imported(tmp_path).package.problem, "cpu", as_listed, definition["reference"])
    assert found == ["accepted", "wrong_answer"]


@pytest.mark.slow
def test_a_cpp_solution_is_bound_through_tvm_ffi_by_default(tmp_path):
    pytest.importorskip("tvm_ffi")
    row = {"shape": ["n"], "dtype": "float32"}
    definition = DEFINITION | {"axes": {"n": {"type": "var"}}, "inputs": {"x": row}, "outputs": {"y": row}}
    definition["reference"] = "def run(x):\n    return 2 * x"
    sources = {
        "src/main.cc": dedent("""
            #include <tvm/ffi/container/tensor.h>
            #include <tvm/ffi/function.h>
            #include "factor.h"
            void twice(tvm::ffi::TensorView x, tvm::ffi::TensorView y) {
              for (int i = 0; i < x.numel(); ++i) ((float*)y.data_ptr())[i] = FACTOR * ((float*)x.data_ptr())[i];
            }
            TVM_FFI_DLL_EXPORT_TYPED_FUNC(go, twice);"""),
        "factor.h": "#define FACTOR 2",
    }
    write(tmp_path / "definitions", {"scaled_rows.json": json.dumps(definition)})
    write(tmp_path / "solutions", {"a.json": solution("ffi", "src/main.cc::go", sources, language="cpp")})
    package = imported(tmp_path).package
    assert verdicts(package.problem, "cpu", package.solutions[0].source) == ["accepted"]


def test_sol_execbenchs_expressions_custom_inputs_and_named_draws(tmp_path):
    reference = """
        import torch
        def make(given, device):
            return {"order": torch.randperm(given["rows"], device=device)}
        def run(order, variance):
            assert variance.shape == (8, 1024)
            return {"root": variance[order].sqrt()}"""
    definition = {
        "name": "roots",
        "axes": {"rows": {"type": "var"}, "width": {"type": "expr", "expression": "rows * 256 // 2"}},
        "inputs": {
            "order": {"shape": ["rows"], "dtype": "int64"},
            "variance": {"shape": ["rows", "width"], "dtype": "float32"},
        },
        "outputs": {"root": {"shape": ["rows", "width"], "dtype": "float32"}},
        "reference": dedent(reference),
        "custom_inputs_entrypoint": "make",
    }
    text = "def roots(order, variance):\n    assert variance.min() > 0\n    return variance.sqrt()[order]"
    files = {
        "definition.json": json.dumps(definition),
        "workload.jsonl": json.dumps({"axes": {"rows": 8}, "inputs": {"order": {"type": "custom"}}}),
        "solution.json": solution("own", "kernel.py::roots", {"kernel.py": None}, destination_passing_style=False),
    }
    write(tmp_path, files | {"kernel.py": text})
    package = imported(tmp_path).package
    assert verdicts(package.problem, "cpu", package.solutions[0].source) == ["accepted"]
    write(tmp_path, {"workload.jsonl": '{"axes": {}}\n{"axes": {"rows": "many"}}'})
    with pytest.raises(ProblemError, match=r"Line 2 of .*axes\.rows"):
        imported(tmp_path)


def test_a_checkouts_installed_packages_are_not_taken_for_problems(tmp_path):
    write(tmp_path / ".venv/tool", {"task.yml": "a: 1"})
    write(tmp_path / "env/site-packages/tool/definitions", {"a.json": "{}"})
    write(tmp_path / "level1", {"1_Own.py": "pass"})
    assert list(find_imports(tmp_path)) == [tmp_path / "level1/1_Own.py"]


def test_several_problems_are_pushed_at_once_or_none_if_one_cannot_be_read(tmp_path):
    with hosted(tmp_path / "data") as (url, store):
        service = {"KERNELJUDGE_URL": url, "KERNELJUDGE_TOKEN": store.token("boss", "organizer")}
        assert cli_in_process("problem", "push", "matmul", "absent", **service).returncode == 2
        assert store.claim() is None
        done = cli_in_process("problem", "push", "matmul", "evonorm", "--no-wait", "--json", **service)
        assert [(each["problem"], each["state"]) for each in json.loads(done.stdout)] == [
            ("matmul", "checking"),
            ("evonorm", "checking"),
        ]
