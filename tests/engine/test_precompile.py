"""Triton's kernels are compiled for a GPU that is not there, and another sandbox finds them in its cache."""

import logging

import pytest

from kerneljudge.contract import DeviceKind
from kerneljudge.contract.submission import Submission
from kerneljudge.pipeline.compilation import Compilation
from kerneljudge.pipeline.disassembly import read_kernels
from kerneljudge.pipeline.judgement import task_of
from kerneljudge.protocol import Load, Precompile
from kerneljudge.runtime.stopwatch import Budget, Stopwatch
from tests.hopper import HOPPER, hopper_host
from tests.samples import problem, submission

pytestmark = pytest.mark.slow

KERNEL = """
import triton
import triton.language as tl

@triton.autotune([triton.Config({"BLOCK": block}) for block in (256, 1024)], [])
@triton.jit
def scale(x, y, factor, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, factor * tl.load(x + at))
"""


@pytest.fixture
def host():
    return hopper_host()


def print_cache_hits(supervisor):
    """Stands in for a player, in a sandbox: restores the artifacts, and compiles each kernel that the file launches."""
    import torch
    import triton

    from kerneljudge.compat.triton import defer_compiling
    from kerneljudge.languages.host import Host
    from kerneljudge.player import fake_gpu, loading
    from kerneljudge.reference import run_as_module

    order, load = supervisor.receive(Precompile), supervisor.receive(Load)
    supervisor.take_fd()  # the submission, which the order has too
    host = Host(supervisor, order.task, order.submission, layout=None)
    loading.restore(host, load.prebuilt, open(supervisor.take_fd(), "rb") if load.has_artifacts else None)  # noqa: SIM115
    hits = []
    triton.knobs.compilation.listener = lambda *, cache_hit, **_: hits.append(cache_hit)
    fake_gpu.treat_as_gpu("meta")
    noted = defer_compiling(HOPPER)
    scale = run_as_module("submission.py", host.source).scale
    x = torch.empty(64, 256, device="meta")
    scale[(1,)](x, x, 2.0)
    for compile_kernel in noted()[-2:]:
        compile_kernel()
    print(hits, flush=True)


@pytest.mark.parametrize(
    ("factor", "is_reached"),
    [
        ("x.new_full((), 2).item()", True),
        ("torch.compile(lambda x: x.tanh().sum())(x).item()", True),
        ("float(x.new_full((), 2).int().item())", False),
    ],
    ids=["behind-a-float", "behind-torch-compile", "behind-an-integer"],
)
def test_another_sandbox_finds_the_kernels_that_precompiling_reached(host, caplog, factor, is_reached):
    caplog.set_level(logging.INFO, "kerneljudge")
    small = problem()
    task = task_of(small, small.manifest.cases[0], DeviceKind.CPU)
    sent = Submission.from_upload(submission(f"scale[(1,)](x, torch.empty_like(x), {factor})", header=KERNEL))
    stopwatch = Stopwatch(small.manifest.limits, None, None)
    with (
        Compilation(host, sent, task, stopwatch, log=[], warnings=[]) as compilation,
        host.launch(f"{__name__}:print_cache_hits", with_device=False) as player,
    ):
        player.channel.send(Precompile(task=task, submission=sent, capability=HOPPER))
        compilation.finish().hand_to(player)
        output = player.finish(grace_s=60).output
    assert output.strip() == str([is_reached] * 2), caplog.text
    assert ("precompiling stopped early" in caplog.text) != is_reached
    assert (stopwatch.budgets.spent_s[Budget.BUILD] > 0) == is_reached


def test_each_configuration_of_a_triton_kernel_is_read_from_what_precompiling_made(host):
    small, warnings = problem(), []
    task = task_of(small, small.manifest.cases[0], DeviceKind.CPU)
    header = KERNEL.replace('{"BLOCK": block}', '{"BLOCK": block}, num_warps=block // 128')
    header = header.replace("factor * tl.load(x + at)", "tl.load(x + at) / tl.sum(tl.load(x + at))")
    sent = Submission.from_upload(submission("scale[(1,)](x, torch.empty_like(x), 2.0)", header=header))
    stopwatch = Stopwatch(small.manifest.limits, None, None)
    with Compilation(host, sent, task, stopwatch, log=[], warnings=warnings) as compilation:
        compilation.finish()
        kernels = read_kernels(host, compilation, stopwatch, warnings)
    found = sorted((*each.occupancy.items(), each.shared_bytes, each.name, each.architecture) for each in kernels)
    assert (found, warnings) == ([((64, 1), 8, "scale", "sm_90"), ((256, 1), 32, "scale", "sm_90")], [])
    assert all("st.global" in each.ptx and "STG.E" in each.sass and each.registers for each in kernels)
