"""What helps in writing a kernel: its output, scratch runs, and its machine code."""

import secrets
import threading

import pytest

from kerneljudge import judge
from kerneljudge.build.occupancy import occupancy
from kerneljudge.build.toolchain import cuda_architecture, find_toolchain
from kerneljudge.cli.report import show_result
from kerneljudge.cli.watching import saves
from kerneljudge.contract import Case, DeviceKind, Environment, Mode, bare_problem
from kerneljudge.contract.sizes import UnusableSizes, own_case, parse_sizes, size_names
from kerneljudge.pipeline.job import Job, task_of
from kerneljudge.runtime.audits import AuditRecord
from tests.samples import bare_extension, problem, submission

CPU = Environment(device="cpu", device_name="Some CPU")
WITH_HIDDEN = {"cases": (Case(name="shown"), Case(name="secret", hidden=True, cpu={"ROWS": 77}, gpu={"ROWS": 77}))}


@pytest.mark.slow
def test_what_an_accepted_run_and_its_build_printed_is_shown_even_from_the_cache_but_not_of_a_hidden_case(capsys):
    code = f"""#include <cstdio>
#warning mind the gap {secrets.token_hex(2)}
extern "C" void say(int rows) {{ printf("C has %d rows;", rows); }}"""
    forward = "print('Python has', len(x), 'rows;', end=''); self.library.say(len(x)); return x.tanh()"
    source = submission(forward, header=bare_extension(code), init="self.library = build()")
    for is_cached in (False, True):
        result = judge(problem(manifest=WITH_HIDDEN), source, device="cpu", mode="test")
        assert (result.verdict, [build.cached for build in result.builds]) == ("accepted", [is_cached])
        show_result(result.model_copy(update={"withheld": None}))
        shown = capsys.readouterr().out
        assert all(text in shown for text in ("Python has 64 rows", "C has 64 rows", "warning: #warning mind the gap"))
        assert "77 rows" not in shown and "C has 77 rows" in result.withheld.log


def test_a_scratch_run_is_timed_at_its_own_sizes_with_no_time_to_rank_and_no_hidden_case(device):
    task, source = problem(manifest=WITH_HIDDEN), submission("print('rows', len(x)); return x.tanh()")
    result = judge(task, source, device=device, sizes={"ROWS": 5})
    assert (result.verdict, result.mode, result.time_us, result.withheld) == ("accepted", "scratch", None, None)
    assert [(case.name, case.time_us > 0) for case in result.cases] == [("own-sizes", True)]
    assert set(result.log.splitlines()) == {"rows 5"}
    assert (result.sizes, result.problem_version) == ({"ROWS": 5}, task.version)


@pytest.mark.parametrize(
    ("sizes", "cause"),
    [
        ({"ROWS": 7}, "at these sizes, so choose others. Line 8 of the problem's reference failed"),
        ({"ROWS": 2**31 - 2}, "at these sizes"),
        ({"ROWS": 0}, "choose others. With them, the reference's output is empty"),
        ({"Model": 1}, "no size 'Model'. Its sizes are ROWS."),
    ],
)
def test_bad_sizes_are_neither_the_problems_fault_nor_the_judges(sizes, cause):
    task = problem("return x.view(2, len(x) // 2, 256).tanh()", inputs="torch.randn(ROWS, 256 if ROWS < 99 else ROWS)")
    result = judge(task, submission(), device="cpu", sizes=sizes)
    assert (result.verdict, result.unsound, cause in result.message) == ("invalid", False, True), result.message


def test_only_shown_cases_are_in_a_scratch_run_and_a_hidden_cases_sizes_find_nothing_prepared():
    task = problem(manifest=WITH_HIDDEN)
    job = Job(task, Mode.SCRATCH, "cpu", None)
    assert [case.name for case in job.cases()] == ["shown"]
    cases = (task.manifest.cases[1], own_case(task, {"ROWS": 77}))
    assert len({AuditRecord(task_of(task, case, DeviceKind.CPU), CPU).digest for case in cases}) == 2


def test_sizes_are_read_as_people_type_them_and_a_bare_reference_offers_its_whole_constants():
    assert parse_sizes(" ROWS = 5,COLS=07\u00a0SHAPE=8x64 ") == {"ROWS": 5, "COLS": 7, "SHAPE": [8, 64]}
    for text in ("ROWS", "ROWS=-1", "ROWS=1.5", "ROWS=1,024", "ROWS=1 ROWS=2", "ROWS=\u00b2", "R=" + "9" * 5000):
        with pytest.raises(UnusableSizes):
            parse_sizes(text)
    bare = bare_problem("bare", "a, b = 2**4, 3\nshape = (b, 4)\nrate = 0.5\nflag = True\nf = print\n")
    assert size_names(bare) == {"a": False, "shape": True}
    assert own_case(bare, {"shape": 9}).cpu == {"shape": [9]}


def test_watching_sees_each_save_once_even_one_by_renaming_or_during_a_judgement(tmp_path):
    (file := tmp_path / "kernel.py").write_text("1")
    changes = saves(file)
    next(changes)
    file.write_text("22")
    next(changes)
    file.unlink()
    (tmp_path / "new").write_text("333")
    threading.Timer(0.4, (tmp_path / "new").rename, [file]).start()
    next(changes)
    assert file.read_text() == "333"


KERNELS = """
template <int N> __global__ void tile(float* x) {
  __shared__ float s[N];
  s[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = s[N - 1 - threadIdx.x];
}
extern "C" __global__ void __launch_bounds__(128) indexed(float* x, int i) {
  float a[64];
  for (int k = 0; k < 64; k++) a[k] = x[k];
  a[i] += 1;
  x[0] = a[(int)x[64]];
}
void go(float* x) { tile<8192><<<1, 256>>>(x); }
"""


@pytest.mark.slow
@pytest.mark.skipif("CUDA_HOME" not in find_toolchain().environment, reason="needs nvcc")
def test_a_profile_has_each_cuda_kernels_resources_as_ptxas_gave_them_and_other_modes_read_none(device):
    flags = "extra_cuda_cflags=['-Xptxas=-v'], no_implicit_headers=True, is_python_module=False"
    header = f"from torch.utils.cpp_extension import load_inline\nload_inline('two', '', {KERNELS!r}, {flags})"
    result = judge(problem(), submission(header=header), device=device, mode="profile")
    assert result.verdict == ("unsupported" if device == "cpu" else "accepted"), result.message
    indexed, tile = sorted(result.compiled_kernels, key=lambda kernel: kernel.name)
    assert (tile.name, tile.shared_bytes, tile.local_bytes) == ("void tile<8192>(float*)", 32768, 0)
    assert (indexed.shared_bytes, indexed.local_bytes, list(indexed.occupancy)) == (0, 256, [128])
    assert all(f"Used {kernel.registers} registers" in result.builds[0].log for kernel in (indexed, tile))
    assert [("st.shared" in each.ptx, "STS" in each.sass) for each in (tile, indexed)] == [(True, True), (False, False)]
    assert judge(problem(), submission(header=header), device=device, mode="test").compiled_kernels == []


@pytest.mark.slow
@pytest.mark.skipif("CUDA_HOME" not in find_toolchain().environment, reason="needs nvcc")
def test_a_launch_bound_is_read_from_a_binary_that_has_no_ptx():
    flags = (
        "extra_cuda_cflags=['-gencode=arch=compute_80,code=sm_80'], no_implicit_headers=True, is_python_module=False"
    )
    header = f"from torch.utils.cpp_extension import load_inline\nload_inline('two', '', {KERNELS!r}, {flags})"
    result = judge(problem(), submission(header=header), device="cpu", mode="profile")
    indexed, tile = sorted(result.compiled_kernels, key=lambda kernel: kernel.name)
    assert (list(indexed.occupancy), list(tile.occupancy)) == ([128], [128, 256, 512, 1024])
    assert "leave the PTX out" in indexed.ptx


@pytest.mark.parametrize(("listed", "built"), [("", "9.0+PTX"), ("8.0;9.0", "9.0+PTX"), ("9.0 9.0a", "9.0a+PTX")])
def test_the_ptx_is_kept_whatever_the_operator_lists(monkeypatch, listed, built):
    monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", listed)
    assert cuda_architecture((9, 0)) == built


def test_occupancy_is_bound_by_registers_shared_memory_or_blocks():
    assert occupancy("sm_90a", 32, 0, [32, 256]) == {32: 0.5, 256: 1}
    assert occupancy("sm_80", 65, 0, [256, 1024]) == {256: 0.375, 1024: 0}
    assert occupancy("sm_80", 32, 32768, [128]) == {128: 0.25}
    assert occupancy("sm_999", 32, 0, [128]) == {}
