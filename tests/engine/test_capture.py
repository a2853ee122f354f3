"""Calls are timed as a CUDA graph where they can be, and on a stream where not. Neither changes a verdict."""

import pytest

from kerneljudge import judge
from tests.samples import problem, submission

pytestmark = pytest.mark.gpu

KERNEL = """
__global__ void scale(const float* x, float* y, const float* factor) {
  int at = blockIdx.x * 256 + threadIdx.x;
  y[at] = x[at] * (factor ? *factor : 2);
}
"""


def doubling(launch, flags=()):
    """A submission whose extension runs `launch`, with the pointers `x` and `y` and the number of `blocks`."""
    header = f'''
from torch.utils.cpp_extension import load_inline
CUDA = """
#include <cstdlib>
{KERNEL}
void twice(torch::Tensor given, torch::Tensor made) {{
  float *x = given.data_ptr<float>(), *y = made.data_ptr<float>();
  int blocks = given.numel() / 256;
  {launch}
  if (cudaGetLastError() != cudaSuccess) exit(1);
}}
"""
CPP = "void twice(torch::Tensor, torch::Tensor);"
extension = load_inline("twice", CPP, CUDA, functions=["twice"], extra_cuda_cflags={list(flags)})
'''
    return submission("y = torch.empty_like(x)\nextension.twice(x + 0, y)\nreturn y + 0", header=header)


OWN_STREAM = """
static cudaStream_t stream = [] { cudaStream_t made; cudaStreamCreate(&made); return made; }();
scale<<<blocks, 256, 0, stream>>>(x, y, nullptr);
"""
FROM_THE_HOST = """
static float* factor = [] { float* made; cudaMalloc(&made, 4); return made; }();
static float two;
two = 2;
cudaMemcpyAsync(factor, &two, 4, cudaMemcpyHostToDevice);
scale<<<blocks, 256>>>(x, y, factor);
"""


@pytest.mark.parametrize(
    ("source", "is_captured"),
    [
        (submission("return x + x"), True),
        (doubling("scale<<<blocks, 256>>>(x, y, nullptr);"), True),
        (doubling("scale<<<blocks, 256, 0, cudaStreamLegacy>>>(x, y, nullptr);"), False),
        (doubling("scale<<<blocks, 256>>>(x, y, nullptr);", ["--default-stream", "legacy"]), False),
        (doubling(OWN_STREAM), False),
        (doubling(FROM_THE_HOST), False),
        (submission("return 2 * x + 0 * torch.rand_like(x)"), False),
        (submission("return x + x * (not torch.cuda.is_current_stream_capturing())"), False),
    ],
    ids=[
        "torch",
        "default stream",
        "legacy stream",
        "own flag",
        "own stream",
        "host copy",
        "random",
        "wrong as a graph",
    ],
)
def test_the_result_says_whether_the_calls_were_captured(source, is_captured):
    result = judge(problem("return 2 * x"), source, device="cuda")
    assert result.verdict == "accepted", result
    (case,) = result.cases
    assert (case.timing.captured, case.timing.blocking, case.baseline_timing.captured) == (is_captured, False, True)
    assert case.timing.clocks.core_mhz > 100


def test_a_reference_that_cannot_be_captured_does_not_keep_the_submission_from_it():
    task = problem("return 2 * x + 0 * torch.rand_like(x)")
    for _ in range(2):
        (case,) = judge(task, submission("return x + x"), device="cuda").cases
        assert (case.baseline_timing.captured, case.timing.captured) == (False, True)


def test_the_hosts_code_runs_for_every_captured_call():
    source = submission("self.calls += 1\nreturn x.tanh() * (self.calls < 100)", init="self.calls = 0")
    result = judge(problem(), source, device="cuda")
    assert result.verdict == "wrong_answer"
    assert "call 100 (timed)" in result.message
