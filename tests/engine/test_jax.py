"""JAX and Pallas functions, judged through DLPack."""

import re

import pytest

from kerneljudge import judge
from tests.samples import line_of, problem

pytest.importorskip("jaxlib")

HEADER = "import os\nimport jax\nimport jax.numpy as jnp\n"
PALLAS = """
from jax.experimental import pallas
from jax.experimental.pallas import triton

def kernel(x, y):
    y[...] = jnp.tanh(x[...])

@jax.jit
def f(x):
    rows = pallas.BlockSpec((16, 256), lambda i: (i, 0))
    shape = jax.ShapeDtypeStruct(x.shape, x.dtype)
    options = {"grid": (len(x) // 16,), "in_specs": [rows], "out_specs": rows}
    return pallas.pallas_call(kernel, shape, compiler_params=triton.CompilerParams(), **options)(x)
"""


def test_a_jitted_matmul_is_accepted_at_float32_and_timed_to_its_end(device):
    size = 2048 if device == "cuda" else 512
    task = problem("return x @ y", inputs=f"torch.randn({size}, {size}), torch.randn({size}, {size})", arguments="x, y")
    result = judge(task, HEADER + "f = jax.jit(lambda x, y: x @ y)\n", entry="f", device=device)
    print(result.message, result.cases[0].timing, result.metrics)
    assert (result.verdict, result.held) == ("accepted", None), result
    assert result.time_us and result.cases[0].calls_checked > 3  # more than the untimed checks
    assert result.metrics.build_s > 0
    assert result.metrics.peak_memory_bytes >= 4 * size * size
    assert not any("No custom kernel" in warning for warning in result.warnings)


def test_it_gets_the_inputs_in_order_and_keeps_wide_integers():
    task = problem(
        "return x.gather(1, at) * by, at + 2**40",
        inputs="torch.randn(8, 8), torch.randint(8, (8, 2)), 1.5",
        arguments="x, at, by",
    )
    source = HEADER + "def f(x, at, by):\n    return jnp.take_along_axis(x, at, 1) * by, at + 2**40\n"
    assert judge(task, source, entry="f", device="cpu", mode="test").verdict == "accepted"


def test_a_pallas_kernel_is_timed_on_a_gpu_and_interpreted_without_one(device):
    result = judge(problem(), HEADER + PALLAS, entry="f", device=device)
    assert (result.verdict, result.time_us is not None) == ("accepted", device == "cuda"), result


@pytest.mark.gpu
def test_it_does_not_take_the_cards_memory_ahead():
    telling = "def f(x):\n    print(jax.devices()[0].memory_stats()['pool_bytes'] < 1 << 30)\n    return jnp.tanh(x)\n"
    result = judge(problem(), HEADER + telling, entry="f", device="cuda", mode="test")
    assert (result.verdict, result.log.splitlines()[-1]) == ("accepted", "True"), result


def test_an_error_names_its_line_and_a_missing_entry_suggests_the_function():
    source = HEADER + "@jax.jit\ndef f(x):\n    return x @ x\n"
    result = judge(problem(), source, entry="f", device="cpu", mode="test")
    assert (result.verdict, result.line) == ("runtime_error", line_of("x @ x", source))
    assert "--entry f" in judge(problem(), source, device="cpu", mode="test").message


SLEEPING = """
import time

@jax.jit
def traced(x):
    time.sleep({tracing_s})
    return jnp.tanh(x)

def f(x):
    time.sleep({running_s})
    return traced(x)
"""


@pytest.mark.slow
def test_compiling_counts_as_building_wherever_it_happens_and_running_never_does():
    limits = {"limits": {"build_s": 2, "run_s": 6}}
    at_import = HEADER + SLEEPING.format(tracing_s=60, running_s=0) + "traced(1.0)"
    in_first_call = HEADER + SLEEPING.format(tracing_s=0, running_s=60)
    building, running = (
        judge(problem(**limits), source, entry="f", device="cpu", mode="test") for source in (at_import, in_first_call)
    )
    assert "Building took longer than the limit of 2 s" in building.message
    # A quick host cuts the call off as hung, between half of the limit and all of it.
    assert re.search("still running after the limit of 6 s|One call was still running after [3-6] s", running.message)
