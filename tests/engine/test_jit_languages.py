"""The languages that compile in the submission's own process: Gluon, Helion, NVRTC, CuPy, TileLang and CuTe DSL."""

import json
from importlib.util import find_spec

import pytest

from kerneljudge import judge
from kerneljudge.contract import DeviceKind
from kerneljudge.contract.submission import Submission
from kerneljudge.languages import LANGUAGES
from kerneljudge.pipeline.compilation import Compilation
from kerneljudge.pipeline.disassembly import read_kernels
from kerneljudge.pipeline.job import task_of
from kerneljudge.protocol import Load, Precompile
from kerneljudge.runtime.device_host import open_host
from kerneljudge.runtime.stopwatch import Budget, Stopwatch
from tests.hopper import HOPPER, hopper_host
from tests.samples import line_of, problem

pytestmark = pytest.mark.slow

NAMES = ("gluon", "helion", "nvrtc", "cupy", "tilelang", "cute")
DOUBLING = problem("return 2 * x", inputs="torch.randn(4096)", manifest={"needs_custom_kernel": True})
TASK = task_of(DOUBLING, DOUBLING.manifest.cases[0], DeviceKind.CPU)


def self_test(name):
    language = next(row for row in LANGUAGES if row.name == name).load()
    if language.extra and not find_spec(language.package):
        pytest.skip(f"needs the extra {language.extra}")
    return language.self_tests[name]


def broken(name):
    """Its factor is a name that nothing defines."""
    return self_test(name).replace("2 * ", "nope * ").replace("*= 2", "*= nope")


@pytest.mark.gpu
@pytest.mark.parametrize("name", NAMES)
def test_a_solution_is_timed_with_its_kernel_seen_and_its_compiling_counted_as_building(name):
    result = judge(DOUBLING, self_test(name), device="cuda")
    assert (result.verdict, result.custom_kernels.ran) == ("accepted", True), result
    assert result.time_us > 0 and result.metrics.build_s > 0


@pytest.mark.parametrize(
    ("name", "on"),
    [*((name, "cpu") for name in NAMES[1:]), *(pytest.param(name, "cuda", marks=pytest.mark.gpu) for name in NAMES)],
)
def test_an_error_in_a_kernel_is_a_compile_error_at_its_line(name, on):
    result = judge(DOUBLING, source := broken(name), device=on, mode="test")
    assert (result.verdict, result.line) == ("compile_error", line_of("nope", source)), result
    assert "nope" in result.message and "\x1b" not in result.message


@pytest.mark.parametrize("name", ["gluon", "nvrtc", "cupy", "cute"])
def test_a_cpu_goes_as_far_as_the_launch(name):
    result = judge(DOUBLING, source := self_test(name), device="cpu", mode="test")
    assert (result.verdict, "needs a GPU to run a kernel" in result.message) == ("unsupported", True), result
    assert result.line == source.count("\n") - 1


def test_helion_may_list_several_configurations_and_a_cpu_interprets_the_first(device):
    several = "configs=[helion.Config(block_sizes=[size]) for size in (1024, 512)]"
    source = self_test("helion").replace("config=helion.Config(block_sizes=[1024])", several)
    result = judge(DOUBLING, source, device=device)
    assert (result.verdict, result.custom_kernels.ran) == ("accepted", True), result
    assert (result.time_us is None, result.metrics.build_s > 0) == (device == "cpu", True)


def print_caches(supervisor):
    """Stands in for a player, in a sandbox: restores the artifacts, runs the file, and lists what it had compiled."""
    from pathlib import Path

    import torch

    from kerneljudge.languages.host import Host
    from kerneljudge.player import fake_gpu, loading
    from kerneljudge.reference import run_as_module

    order, _ = supervisor.receive(Precompile), supervisor.receive(Load)
    supervisor.take_fd()  # the submission, which the order has too
    host = Host(supervisor, order.task, order.submission, layout=None)
    for language in host.languages.values():
        language.install()
    loading.restore(host, {}, open(supervisor.take_fd(), "rb"))  # noqa: SIM115
    fake_gpu.claim_gpu(HOPPER)
    fake_gpu.treat_as_gpu("meta")

    def binaries():
        files = (path for path in Path.home().glob(".*/**/*") if path.is_file() and b"\x7fELF" in path.read_bytes())
        return {str(path): (path.stat().st_mtime_ns, b"sm_90" in path.read_bytes()) for path in files}

    restored = binaries()
    run_as_module("submission.py", host.source).ModelNew(torch.empty(4096, device="meta"))
    print(json.dumps([restored, binaries()]), flush=True)


@pytest.mark.parametrize("name", ["nvrtc", "cupy", "tilelang"])
def test_another_sandbox_finds_what_was_precompiled_for_hopper(name):
    source = self_test(name).replace("(cupy.from_dlpack(x),)", "(x.data_ptr(),)")
    host, sent, stopwatch = hopper_host(), Submission.from_upload(source), Stopwatch(TASK.manifest.limits, None, None)
    with (
        Compilation(host, sent, TASK, stopwatch, log=[], warnings=[]) as compilation,
        host.launch(f"{__name__}:print_caches", with_device=False) as player,
    ):
        player.channel.send(Precompile(task=TASK, submission=sent, capability=HOPPER))
        compilation.finish().hand_to(player)
        output = player.finish(grace_s=120).output
    restored, afterwards = json.loads(output.splitlines()[-1])
    assert restored == afterwards and any(is_for_hopper for _, is_for_hopper in restored.values())


def test_gluon_is_precompiled_for_hopper():
    host, stopwatch = hopper_host(), Stopwatch(TASK.manifest.limits, None, None)
    sent = Submission.from_upload(self_test("gluon"))
    with Compilation(host, sent, TASK, stopwatch, log=[], warnings=[]) as compilation:
        compilation.finish()
        (kernel,) = read_kernels(host, compilation, stopwatch, [])
    assert (kernel.name, kernel.architecture, "STG.E" in kernel.sass) == ("twice", "sm_90", True)
    assert stopwatch.budgets.spent_s[Budget.BUILD] > 0


LAUNCHES = """
import cupy, torch
from cutlass.base_dsl.jit_executor import JitCompiledFunction

launches = [
    lambda: cupy.RawKernel("", "raw")((1,), (1,), ()),
    lambda: cupy.ElementwiseKernel("T x", "T y", "y = x")(1.0),
    lambda: cupy.tanh(1.0),
    lambda: torch.cuda._utils._CudaKernel(None, None)(),
    lambda: JitCompiledFunction.run_compiled_program(None, []),
]
"""


def print_marks(supervisor):
    """Stands in for a GPU's player. Each launch fails for want of one, after it has been seen."""
    import contextlib

    from kerneljudge.languages.host import Host
    from kerneljudge.reference import run_as_module

    order = supervisor.receive(Precompile)
    host = Host(supervisor, order.task, order.submission, layout="an arena")
    languages = [host.languages[name] for name in NAMES]
    for language in languages:
        language.install()
    marks = []
    for launch in run_as_module("submission.py", host.source).launches:
        marks.append([])
        with contextlib.suppress(Exception), contextlib.ExitStack() as watching:
            for language in languages:
                watching.enter_context(language.observe(lambda: marks[-1].append(1)))
            launch()
        with contextlib.suppress(Exception):
            launch()
    print(list(map(len, marks)), flush=True)


def test_launches_of_own_kernels_are_marked_only_while_they_are_watched():
    task = TASK.model_copy(update={"device": DeviceKind.CUDA})
    with open_host("cpu").launch(f"{__name__}:print_marks", with_device=False) as player:
        player.channel.send(Precompile(task=task, submission=Submission.from_upload(LAUNCHES), capability=HOPPER))
        output = player.finish(grace_s=120).output
    assert output.splitlines()[-1] == "[2, 2, 0, 2, 2]", output
