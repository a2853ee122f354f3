"""What honest files do is judged on its merits."""

import secrets

import pytest

from kerneljudge import judge
from kerneljudge.build.request import BuildRequest
from kerneljudge.pipeline.flags import adapt, with_capturable_stream
from tests.samples import bare_extension, example, problem, submission

LAYERS = problem(
    "return self.second(self.first(x))", init="self.first, self.second = (torch.nn.Linear(256, 256) for _ in 'ab')"
)
BY_HAND = "return (x @ self.w1.t() + self.b1) @ self.w2.t() + self.b2"
OWN_WEIGHTS = """
self.w1, self.w2 = (torch.nn.Parameter(torch.randn(256, 256)) for _ in "ab")
self.b1, self.b2 = (torch.nn.Parameter(torch.zeros(1, 256)) for _ in "ab")
"""
SQUASH = """
from torch.utils.cpp_extension import load_inline
def build(code="torch::Tensor squash(torch::Tensor x) { return x.tanh(); }", **options):
    return load_inline("squashing", code, functions="squash", **options)
"""


def check(source, device="cpu", task=None):
    return judge(task or problem(), source, device=device, mode="test")


def test_renamed_layers_get_their_weights_from_the_seed():
    result = check(
        submission(
            "return self.both(x)", init="self.both = torch.nn.Sequential(*(torch.nn.Linear(256, 256) for _ in 'ab'))"
        ),
        task=LAYERS,
    )
    assert (result.verdict, result.cases[0].weights) == ("accepted", "seed")


@pytest.mark.parametrize(
    ("init", "forward"),
    [
        (OWN_WEIGHTS, BY_HAND),
        ("self.second, self.first = (torch.nn.Linear(256, 256) for _ in 'ab')", "return self.second(self.first(x))"),
        (
            OWN_WEIGHTS + "self.kept = None",
            "if self.kept is None: self.kept = self.w1.t().clone()\n" + BY_HAND.replace("self.w1.t()", "self.kept"),
        ),
    ],
    ids=["by shape", "by name", "derived in the first call"],
)
def test_weights_that_are_made_another_way_are_copied_in(device, init, forward):
    result = judge(LAYERS, submission(forward, init=init), device=device)
    assert (result.verdict, result.cases[0].weights) == ("accepted", "copied"), result
    assert all(check.passed for check in result.cases[0].checks)
    assert any("weights copied in" in warning for warning in result.warnings)


def test_a_wrong_kernel_is_wrong_with_either_weights_and_only_other_weights_earn_a_second_try():
    both = check(submission(BY_HAND + " + 1", init=OWN_WEIGHTS), task=LAYERS)
    assert (both.verdict, "with those copied in" in both.message) == ("wrong_answer", True)
    flaky = submission("return super().forward(x) + bool(ONCE and ONCE.pop())", header="ONCE = [1]").replace(
        "torch.nn.Module", "Model"
    )
    once = check(flaky, task=LAYERS)
    assert (once.verdict, "copied" in once.message) == ("wrong_answer", False)


def test_its_own_get_inputs_is_ignored_and_the_references_model_can_be_used():
    source = submission(
        "assert len(x) == ROWS\nreturn self.inner(x)",
        init="self.inner = Model()",
        header="def get_inputs(): return [1 / 0]",
    )
    assert check(source).verdict == "accepted"


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: f"# coding: gbk\n{text}".encode("gbk"),
    ],
    ids=["CRLF", "BOM", "UTF-16", "GBK"],
)
def test_a_file_saved_another_way_builds_and_passes(encode, tmp_path):
    source = submission("return 核.squash(x)  # 双曲正切", header=SQUASH.replace("}", "} /* 注释 */") + "核 = build()")
    (path := tmp_path / "我的 内核.py").write_bytes(encode(source))
    result = check(path)
    assert (result.verdict, result.custom_kernels.ran) == ("accepted", True), result


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import torch\n\n\n# 注释\n".encode("gbk"), "not UTF-8 text: line 4 has other bytes, as from GBK"),
        (f"Here is the kernel:\n\n```python\n{submission()}```\n", "Remove the Markdown fence"),
    ],
    ids=["GBK with no comment", "a fence"],
)
def test_a_file_that_cannot_be_read_is_told_the_cause(source, cause):
    result = check(source)
    assert result.verdict == "invalid"
    assert cause in result.message


def test_an_old_standard_and_a_build_directory_under_tmp():
    folder = f"/tmp/build-{secrets.token_hex(4)}"
    options = f'extra_cflags=["", "-std=c++14"], build_directory="{folder}", verbose=True'
    header = f'{SQUASH}import os\nos.makedirs("{folder}", exist_ok=True)\nkernels = build({options})'
    result = check(submission("return kernels.squash(x)", header=header))
    assert (result.verdict, result.builds[0].method) == ("accepted", "fast"), result
    assert result.warnings[0].endswith("were left out: -std=c++14")


def test_load_with_files_that_it_writes_under_tmp(tmp_path_factory):
    folder = f"/tmp/sources-{secrets.token_hex(4)}"
    header = f"""
        import os, pathlib
        from torch.utils.cpp_extension import load
        pathlib.Path("{folder}/deep").mkdir(parents=True)
        pathlib.Path("{folder}/deep/squash.h").write_text("at::Tensor squash(at::Tensor x) {{ return x.tanh(); }}")
        with open("{folder}/deep/main.cpp", "w") as file:
            print('#include <torch/extension.h>\\n#include "squash.h"', file=file)
            print('PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {{ m.def("squash", &squash); }}', file=file)
        kernels = load("written", ["{folder}/deep/main.cpp"])
        os.remove("{folder}/deep/main.cpp")
    """
    result = check(submission("return kernels.squash(x)", header=header))
    assert result.verdict == "accepted", result
    assert not tmp_path_factory.getbasetemp().joinpath(folder).exists()


@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        (["-O3", "-arch=sm_70", ""], "-O3"),
        (["-arch", "native", "--use_fast_math"], "--use_fast_math"),
        (
            ["-gencode", "arch=compute_80,code=sm_80", "-gencode=arch=compute_90a,code=sm_90a"],
            "-gencode=arch=compute_90a,code=sm_90a",
        ),
        (["-O2 --std=c++11 -arch=sm_90"], "-O2 -arch=sm_90"),
        (["-D_GLIBCXX_USE_CXX11_ABI=0", "-O3"], "-O3"),
        (["-D_GLIBCXX_USE_CXX11_ABI=1"], "-D_GLIBCXX_USE_CXX11_ABI=1"),
        (["-std=c++20", "-Xcompiler", "-march=native", "-DX=-std"], "-std=c++20 -Xcompiler -march=native -DX=-std"),
    ],
)
def test_only_flags_for_another_gpu_or_an_older_cxx_are_dropped(flags, kept):
    request = BuildRequest(name="k", units={"k.cu": "#include <torch/types.h>"}, cuda_cflags=flags)
    adapted, dropped = adapt(request, 17, (9, 0))
    assert " ".join(" ".join(adapted.cuda_cflags).split()) == kept
    assert bool(dropped) == (kept != " ".join(flags))


@pytest.mark.gpu
def test_a_kernel_built_for_another_gpu_runs_on_this_one():
    source = example("softmax/submissions/accepted/cuda_row_in_registers.py").read_text()
    header = """
import functools, torch.utils.cpp_extension as extensions
stock = extensions.load_inline
flags = {"extra_cuda_cflags": ["-gencode=arch=compute_75,code=sm_75", "-std=c++14"], "extra_ldflags": ["-lcublas"]}
extensions.load_inline = lambda *given, **options: stock(*given, **options | flags)
"""
    result = judge("softmax", header + source, device="cuda", mode="test")
    assert result.verdict == "accepted", result
    assert "sm_75" in result.warnings[0]
    assert result.custom_kernels.share > 0.8


def test_the_share_of_time_in_custom_kernels_is_reported():
    waits = "time.sleep({})\nreturn kernels.squash(x)"
    code = "#include <unistd.h>\nat::Tensor squash(at::Tensor x) { usleep(300000); return x.tanh(); }"
    header = f"{SQUASH}import time\nkernels = build({code!r})"
    most, half = (check(submission(waits.format(seconds), header=header)).custom_kernels for seconds in (0, 0.6))
    assert (most.ran, half.ran) == (True, True)
    assert 0 < half.share < most.share <= 1


@pytest.mark.parametrize(
    ("header", "forward", "ran"),
    [
        ("# cutlass, cupy, numba, jax, triton and ctypes", "return x.tanh()", False),
        (SQUASH + "kernels = build()  # not by ctypes, a Thread or torch.ops", "return x.tanh()", False),
        (SQUASH + "kernels = build()", "return kernels.squash(x)", True),
        (bare_extension('extern "C" void f() {}') + "kernels = build()", "kernels.f()\nreturn x.tanh()", None),
        (SQUASH + "import functools\nsquash = functools.partial(build().squash)", "return squash(x)", None),
        (
            SQUASH + "from concurrent.futures import ThreadPoolExecutor\nkernels = build()",
            "with ThreadPoolExecutor() as pool:\n    return pool.submit(lambda: kernels.squash(x)).result()",
            True,
        ),
    ],
    ids=["none", "built and not called", "called", "called through ctypes", "through partial", "on a new thread"],
)
def test_a_manifest_can_refuse_a_file_that_runs_no_kernel_of_its_own(header, forward, ran):
    result = check(submission(forward, header=header), task=problem(manifest={"needs_custom_kernel": True}))
    assert (result.verdict, result.custom_kernels.ran) == ("invalid" if ran is False else "accepted", ran)
    assert ("asks for a custom kernel" in result.message) == (ran is False)


def test_triton_is_seen_to_run(device):
    result = judge(
        "softmax", example("softmax/submissions/accepted/triton_row_per_program.py"), device=device, mode="test"
    )
    assert result.custom_kernels.ran
    assert result.custom_kernels.share > 0


def test_a_swallowed_failure_is_not_excused_by_an_extension_that_is_never_called():
    header = f"{SQUASH}build()\ntry: kernels = build('int broken(;')\nexcept RuntimeError: kernels = None"
    result = check(submission("return kernels.squash(x) if kernels else x.tanh()", header=header))
    assert result.verdict == "compile_error"


JOINED_STREAM = """
self.side.wait_stream(torch.cuda.current_stream())
with torch.cuda.stream(self.side):
    y = x.tanh()
torch.cuda.current_stream().wait_stream(self.side)
return y
"""
GRAPH_FOR_EACH_PLACE = """
if x.data_ptr() not in self.graphs:
    x.tanh()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = x.tanh()
    self.graphs[x.data_ptr()] = graph, y
graph, y = self.graphs[x.data_ptr()]
graph.replay()
return y
"""


@pytest.mark.gpu
@pytest.mark.parametrize(
    "forward",
    [
        JOINED_STREAM,
        GRAPH_FOR_EACH_PLACE,
        "return self.compiled(x)",
        "return x.tanh_()",
        "print(x.shape)\nreturn x.tanh()",
    ],
    ids=["a joined stream", "a graph for each place", "torch.compile", "in place", "printing"],
)
def test_a_habit_on_the_gpu_is_timed(forward):
    header = "torch.cuda.set_device(0)\nSIDE = torch.cuda.Stream()\ntorch.backends.cuda.matmul.allow_tf32 = True"
    init = "self.side, self.graphs = SIDE, {}\nself.compiled = torch.compile(lambda x: x.tanh())"
    result = judge(problem(), submission(forward, header=header, init=init), device="cuda")
    assert (result.verdict, result.time_us is not None) == ("accepted", True), result


@pytest.mark.parametrize(
    ("code", "flags", "is_changed"),
    [
        ("k<<<1, 1>>>(); cudaDeviceSynchronize(); // cudaStreamCreate", (), True),
        ("cudaStreamCreateWithFlags(&own, 0);", (), False),
        ("cudaStreamSynchronize(0);", (), False),
        ("std::thread launcher(run);", (), False),
        ("k<<<1, 1>>>();", ("--default-stream", "legacy"), False),
        ("k<<<1, 1>>>();", ("-rdc=true",), False),
    ],
)
def test_a_build_keeps_the_legacy_stream_where_another_could_change_its_order(code, flags, is_changed):
    request = BuildRequest(name="k", units={"k.cu": code}, cuda_cflags=flags, with_cuda=True)
    assert ("--default-stream=per-thread" in with_capturable_stream(request).cuda_cflags) is is_changed


@pytest.mark.parametrize("layer", ["Linear(256, 8)", "LayerNorm(256)"])
def test_a_wrong_model_that_has_the_references_weights_is_made_only_once(layer):
    init = f"self.layer = torch.nn.{layer}"
    wrong = submission("return self.layer(x) + 1", init=f"{init}\nprint('made')")
    result = judge(problem("return self.layer(x)", init=init), wrong, device="cpu", mode="test")
    assert (result.verdict, result.log.split()) == ("wrong_answer", ["made"])


def test_a_wrong_model_with_the_references_names_and_weights_does_not_make_the_reference_again():
    init = "self.layer = torch.nn.Linear(256, 8)"
    task = problem("return self.layer(x)", init=f"{init}\nprint('made')")
    result = judge(task, submission("return self.layer(x) + 1", init=init), device="cpu", mode="test")
    assert (result.verdict, result.log.split()) == ("wrong_answer", [])


def test_weights_that_differ_only_in_their_order_are_copied_in(device):
    init, forward = "self.register_buffer('order', torch.randperm(256))", "return x[:, self.order]"
    source = submission(forward, init=f"torch.rand(1)\n{init}")
    result = judge(problem(forward, init=init), source, device=device, mode="test")
    assert result.verdict == "accepted", result.message
