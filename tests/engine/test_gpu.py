"""What only a GPU has: streams, faults in the background, and kernels that never end."""

import pytest

from kerneljudge import judge
from tests.samples import bare_extension, example, problem, submission

pytestmark = pytest.mark.gpu

SIDE_STREAM = """
with torch.cuda.stream(self.side):
    y = x.tanh()
self.side.synchronize()
return y
"""
GRAPH = """
if self.graph is None:
    self.x, self.graph = x.clone(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(self.graph):
        self.y = self.x.tanh()
self.x.copy_(x)
self.graph.replay()
return self.y
"""
ENDLESS = """
import triton
import triton.language as tl

@triton.jit
def spin(flag):
    while tl.load(flag, volatile=True) == 0:
        pass
    tl.store(flag, 2)
"""


@pytest.mark.parametrize(
    "forward", ["y = x.tanh()\ntorch.cuda.synchronize()\nreturn y", SIDE_STREAM], ids=["sync", "side"]
)
def test_code_that_cannot_be_queued_is_timed_in_blocking_mode(forward):
    result = judge(problem(), submission(forward, init="self.side = torch.cuda.Stream()"), device="cuda")
    assert result.verdict == "accepted", result
    assert result.cases[0].timing.blocking
    assert all(check.passed for check in result.cases[0].checks)
    assert any("blocking mode" in warning for warning in result.warnings)


def test_a_cuda_graph_is_queued_like_any_other_work():
    result = judge(problem(), submission(GRAPH, init="self.graph = None"), device="cuda")
    assert result.verdict == "accepted", result
    assert not result.cases[0].timing.blocking


def test_a_burst_of_more_launches_than_the_driver_queues_is_shortened():
    forward = "for _ in range(60): x = x + 0\nreturn x.tanh() + 0 * torch.rand_like(x)"  # which cannot be captured
    result = judge(problem(), submission(forward), device="cuda")
    assert result.verdict == "accepted", result
    assert 1 < result.cases[0].timing.calls_per_burst < 32
    assert not result.cases[0].timing.blocking


def test_an_illegal_memory_access_does_not_spoil_the_next_judgement():
    result = judge(
        "softmax", example("softmax/submissions/runtime_error/cuda_null_output.py"), device="cuda", mode="test"
    )
    assert result.verdict == "runtime_error"
    assert "illegal memory access" in result.message
    assert judge(problem(), submission(), device="cuda", mode="test").verdict == "accepted"


def test_a_kernel_that_never_ends_does_not_spoil_the_next_judgement():
    endless = submission("spin[(1,)](torch.zeros(1, dtype=torch.int32, device='cuda'))\nreturn x", header=ENDLESS)
    result = judge(problem(limits={"run_s": 4}), endless, device="cuda", mode="test")
    assert result.verdict == "time_limit", result
    assert judge(problem(), submission(), device="cuda", mode="test").verdict == "accepted"


TUNED = """
import triton
import triton.language as tl

@triton.autotune([triton.Config({"TURNS": turns}) for turns in (30_000_000, 10_000, 1, 300_000)], [])
@triton.jit
def idle(flag, TURNS: tl.constexpr):
    for _ in range(TURNS // 100 + 1):
        tl.atomic_add(flag, tl.load(flag, volatile=True))

idle[(1,)](torch.zeros(1, dtype=torch.int32, device="cuda"))
print(idle.best_config.kwargs)
"""


def test_autotuning_picks_the_fastest_of_short_and_slow_configurations():
    result = judge(problem(), submission(header=TUNED), device="cuda", mode="test")
    assert (result.verdict, result.log) == ("accepted", "{'TURNS': 1}")


SCALING = """
import triton
import triton.language as tl

triton.knobs.compilation.listener = lambda *, cache_hit, **_: print("cached" if cache_hit else "compiled")

@triton.autotune([triton.Config({"BLOCK": block}) for block in (256, 1024)], [])
@triton.jit
def scale(x, y, factor, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, factor * tl.load(x + at, at < count), at < count)
"""


@pytest.mark.parametrize(
    ("factor", "expected"),
    [("2.0", "cached"), ("x.new_full((), 2).item()", "cached"), ("float(x.new_full((), 2).int().item())", "compiled")],
    ids=["plain", "behind-a-float", "behind-an-integer"],
)
def test_the_player_compiles_only_the_kernels_that_precompiling_did_not_reach(factor, expected):
    forward = f"y = torch.empty_like(x)\nscale[lambda at: (x.numel() // at['BLOCK'],)](x, y, {factor}, x.numel())"
    source = submission(f"{forward}\nreturn y", header=SCALING)
    result = judge(problem("return 2 * x"), source, device="cuda", mode="test")
    assert (result.verdict, result.log.split()) == ("accepted", [expected] * 2), result


def test_no_build_is_refused_for_a_number_that_precompiling_made_up():
    header = bare_extension("static_assert(FACTOR == 2);")
    forward = "global CODE\nCODE = CODE.replace('FACTOR', str(x.new_full((), 2).item()))\nbuild()\nreturn x.tanh()"
    result = judge(problem(), submission(forward, header=f"import triton\n{header}"), device="cuda", mode="test")
    assert result.verdict == "accepted", result
