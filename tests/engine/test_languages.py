"""Extensions and Triton: building, failing to build, and what the contestant is told."""

import secrets

import pytest

from kerneljudge import judge
from kerneljudge.contract import Phase
from kerneljudge.pipeline import builds
from kerneljudge.pipeline.player_process import PlayerProcess
from tests.samples import bare_extension, line_of, problem, slow_extension, submission

TANH = """
#include <math.h>
extern "C" void squash(float* x, long count) {
  for (long i = 0; i < count; ++i) x[i] = tanhf(x[i]);
}
"""
CALL = "kernels.squash(ctypes.c_void_p(x.data_ptr()), ctypes.c_long(x.numel()))\nreturn x"
TRITON = """
import triton
import triton.language as tl

@triton.jit
def squash(x, y, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, 2 * tl.sigmoid(2 * tl.load(x + at)) - 1)
"""
LAUNCH = """
assert x.is_cuda
y = torch.empty(x.shape, device="cuda")
squash[(x.numel() // 1024,)](x.cuda(), y, BLOCK=1024)
return y
"""


def check(source, device="cpu", **changes):
    return judge(problem(**changes), source, device=device, mode="test")


@pytest.mark.parametrize("part", ["header", "init", "forward"])
def test_an_extension_may_be_built_anywhere(part):
    parts = {"header": bare_extension(TANH), "init": "global kernels", "forward": "global kernels"}
    parts[part] += "\nkernels = build()"
    parts["forward"] += "\n" + CALL
    result = check(submission(**parts))
    assert (result.verdict, result.warnings) == ("accepted", []), result


def test_a_build_is_done_once():
    source = submission(CALL, header=bare_extension(f"{TANH}// {secrets.token_hex()}") + "kernels = build()")
    (first,), (second,) = (check(source).builds for _ in range(2))
    assert (first.cached, first.seconds > 0, second.cached, second.seconds) == (False, True, True, 0)


def test_the_number_of_extensions_is_limited(monkeypatch):
    monkeypatch.setattr(builds, "MAX_EXTENSIONS", 1)
    result = check(submission(header="".join(bare_extension(TANH, name) + "build()" for name in ("one", "two"))))
    assert result.verdict == "invalid"
    assert "more than the limit of 1 extensions" in result.message


def test_files_that_share_an_extensions_name_do_not_share_its_code():
    right = submission(CALL, header=bare_extension(TANH) + "kernels = build()")
    assert [check(source).verdict for source in (right, right.replace("tanhf", "sinf"))] == ["accepted", "wrong_answer"]


def test_load_takes_the_files_and_headers_that_the_submission_writes():
    header = f"""
import ctypes, pathlib
from torch.utils.cpp_extension import load
pathlib.Path("squash.h").write_text({TANH!r})
pathlib.Path("squash.cpp").write_text('#include "squash.h"')
kernels = ctypes.CDLL(load("squash", ["squash.cpp"], extra_cflags=[""], is_python_module=False))
"""
    result = check(submission(CALL, header=header))
    assert result.verdict == "accepted", result


def test_a_compile_error_names_the_line_of_the_uploaded_file():
    source = submission(CALL, header=bare_extension(TANH.replace("tanhf", "tanhff")) + "kernels = build()")
    result = check(source)
    assert (result.verdict, result.line) == ("compile_error", line_of("tanhff", source))
    assert [(each.line, "tanhff" in each.message) for each in result.diagnostics] == [(result.line, True)]
    assert "tanhff" in result.message
    assert "error:" in result.log
    assert Phase.CHECKING not in result.phases_s


def test_a_swallowed_build_failure_is_a_compile_error():
    source = submission(header=bare_extension("int broken(;") + "try: build()\nexcept RuntimeError: pass")
    result = check(source)
    assert (result.verdict, result.line, result.cases) == ("compile_error", line_of("broken", source), [])
    assert "caught the build's exception" in result.warnings[0]


def test_a_failed_build_beside_a_working_one_is_a_warning():
    header = bare_extension("int broken(;") + "try: build()\nexcept RuntimeError: pass"
    result = check(submission(CALL, header=header + bare_extension(TANH) + "kernels = build()"))
    assert result.verdict == "accepted"
    assert "went on with its other kernels" in result.warnings[0]


def test_a_function_that_is_declared_but_not_defined_is_a_compile_error():
    header = '''
from torch.utils.cpp_extension import load_inline
load_inline("partial", """
int missing(float);
extern "C" void* PyInit_partial() { return (void*)&missing; }
""", no_implicit_headers=True)
'''
    source = submission(header=header)
    result = check(source)
    assert (result.verdict, result.line) == ("compile_error", line_of("int missing", source))
    assert "missing(float) is declared but not defined" in result.message


def slow_build(seconds):
    return submission(CALL.replace("kernels", "build()"), header=slow_extension(TANH, seconds))


@pytest.mark.slow
def test_building_does_not_use_up_the_running_limit():
    result = check(slow_build(3), limits={"run_s": 2})
    assert result.verdict == "accepted", result


def test_building_has_a_limit_of_its_own():
    result = check(slow_build(60), limits={"build_s": 1})
    assert result.verdict == "time_limit"
    assert "Building took longer than the limit of 1 s" in result.message


def test_a_file_that_skips_its_build_without_a_gpu_is_judged_on_what_it_runs():
    result = check(submission(header=bare_extension("int broken(;") + "if torch.cuda.is_available(): build()"))
    assert result.verdict == "accepted"
    assert "No custom kernel ran" in result.warnings[0]


def test_triton_without_a_gpu_takes_a_configuration_that_pruning_leaves():
    configurations = "[triton.Config({'BLOCK': size}) for size in (2, 1024, 4)]"
    pruning = "{'early_config_prune': lambda configs, *_, **__: configs[1:]}"
    tuned = TRITON.replace("@triton.jit", f"@triton.autotune({configurations}, [], {pruning})\n@triton.jit")
    result = check(submission(LAUNCH.replace(", BLOCK=1024", ""), header=tuned))
    assert result.verdict == "accepted", result


def test_triton_without_a_gpu_is_checked_but_not_ranked():
    tuned = TRITON.replace(
        "@triton.jit", "@triton.autotune([triton.Config({}, 4), triton.Config({}, 8)], [])\n@triton.jit"
    )
    result = judge(problem(), submission(LAUNCH, header=tuned), device="cpu")
    assert (result.verdict, result.time_us) == ("accepted", None), result
    assert "interpreter" in result.warnings[0]


def test_a_fault_in_a_triton_kernel_names_its_line(device):
    source = submission(LAUNCH, header=TRITON.replace("tl.arange(0, BLOCK)", "tl.arange(0, BLOCK - 1)"))
    result = check(source, device)
    assert result.verdict == ("compile_error" if device == "cuda" else "runtime_error")
    assert result.line == line_of("tl.arange", source)
    assert "power of 2" in result.message


@pytest.mark.slow
def test_torch_compile_works_in_the_sandbox(device):
    source = submission("return self.squash(x)", init="self.squash = torch.compile(lambda x: x.tanh())")
    result = check(source, device)
    assert result.verdict == "accepted", result
    assert result.metrics.build_s > 0


HELPER = """
def helper(x):
    y = x.tanh()
    return {fault}

def outer(x):
    return helper(x) + 1
"""


@pytest.mark.parametrize(
    ("compiler", "fault"),
    [
        pytest.param("torch.compile(outer, backend='eager')", "y @ y", marks=pytest.mark.slow),
        ("torch.jit.script(outer)", "y @ y"),
        ("torch.jit.script(outer)", "y.no_such_method()"),
    ],
)
def test_a_fault_in_compiled_python_is_marked_at_its_own_line_and_not_at_the_call(compiler, fault):
    source = submission(f"return {compiler}(x)", header=HELPER.format(fault=fault))
    result = check(source)
    assert (result.verdict, result.line) == ("runtime_error", line_of(fault, source)), result


def test_the_supervisor_hears_a_build_in_the_player_start_and_end(monkeypatch):
    states, attend = [False], PlayerProcess.attend

    def listen(player, timeout_s=0):
        heard = attend(player, timeout_s)
        states.extend({player.is_compiling} - {states[-1]})
        return heard

    monkeypatch.setattr(PlayerProcess, "attend", listen)
    assert check(submission(CALL, header=bare_extension(TANH) + "kernels = build()")).verdict == "accepted"
    assert states == [False, True, False]


SLOW_BACKEND = """
import time

def slow_backend(graph, inputs):
    torch.compile(lambda x: x, backend="eager")  # one compiler within another, as Triton's is within Inductor
    time.sleep(3600)
"""


@pytest.mark.slow
@pytest.mark.parametrize("after", ["", "; torch.compiler.reset()"], ids=["new", "reset"])
def test_torch_compiles_time_counts_as_compiling(after):
    init = "self.squash = torch.compile(lambda x: x.tanh(), backend=slow_backend)" + after
    source = submission("return self.squash(x)", init=init, header=SLOW_BACKEND)
    result = check(source, "cpu", limits={"build_s": 12, "run_s": 30})
    assert result.verdict == "time_limit"
    assert "12 s" in result.message, result.message
