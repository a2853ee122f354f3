"""CUDA and C++ that are built through `tvm_ffi.cpp`."""

from importlib.util import find_spec

import pytest

from kerneljudge import judge
from kerneljudge.languages.tvm_ffi import TvmFfi
from tests.samples import line_of, problem

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not find_spec("tvm_ffi"), reason="needs the extra tvm-ffi")]

DOUBLING = problem("return 2 * x", inputs="torch.randn(4096)", manifest={"needs_custom_kernel": True})
CUDA = TvmFfi.self_tests["tvm_ffi"]
CPP = '''
import tvm_ffi.cpp

CPP = """
void twice(tvm::ffi::TensorView x) {
  for (int i = 0; i < x.numel(); ++i) static_cast<float*>(x.data_ptr())[i] *= 2;
}
"""
twice = tvm_ffi.cpp.load_inline("doubling", cpp_sources=CPP, functions="twice").twice

def ModelNew(x):
    twice(x)
    return x
'''


@pytest.mark.parametrize(("source", "on"), [(CPP, "cpu"), pytest.param(CUDA, "cuda", marks=pytest.mark.gpu)])
def test_a_solution_is_built_once_and_timed_with_its_kernel_seen(source, on):
    result = judge(DOUBLING, source, device=on)
    assert (result.verdict, result.custom_kernels.ran, len(result.builds)) == ("accepted", True, 1), result
    assert result.time_us > 0


def test_a_kernel_that_is_built_but_not_called_is_no_custom_kernel():
    result = judge(DOUBLING, CPP.replace("    twice(x)", "    x = 2 * x"), device="cpu", mode="test")
    assert (result.verdict, result.code) == ("invalid", "needs_custom_kernel"), result


def test_an_error_is_a_compile_error_at_its_line():
    result = judge(DOUBLING, source := CPP.replace("*= 2", "*= nope"), device="cpu", mode="test")
    assert (result.verdict, result.line) == ("compile_error", line_of("nope", source)), result


def test_a_cpu_compiles_cuda_with_the_operators_of_half_types():
    source = "#include <cuda_fp16.h>\n__global__ void halves(half* x) { x[0] = x[1] + x[2]; }\n__global__"
    result = judge(DOUBLING, CUDA.replace("__global__", source), device="cpu", mode="test")
    assert (result.verdict, result.code) == ("unsupported", "cuda_on_cpu"), result
