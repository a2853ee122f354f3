"""A submission may be a folder, a zip archive, or a bare CUDA or C++ file."""

import pytest

from kerneljudge import judge
from kerneljudge.authoring.signatures import bundled_signatures, find_signature
from kerneljudge.contract import Case, load_problem
from kerneljudge.contract.folders import known_signature, signatures_file
from tests.samples import example, line_of, problem, submission

SOFTMAX = """#include <cmath>
#include <cstddef>

extern "C" void solution(const float* x, float* y, size_t rows, size_t cols) {
  for (size_t row = 0; row < rows; ++row, x += cols, y += cols) {
    float most = x[0];
    double sum = 0;
    for (size_t at = 0; at < cols; ++at) most = std::fmax(most, x[at]);
    for (size_t at = 0; at < cols; ++at) sum += y[at] = std::exp(x[at] - most);
    for (size_t at = 0; at < cols; ++at) y[at] /= sum;
  }
}
"""
CUDA_SOFTMAX = """#include <cuda_fp16.h>

__device__ __half twice(__half value) { return value + value; }

__global__ void softmax(const float* x, float* y, size_t rows, size_t cols) {
  size_t row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  x += row * cols, y += row * cols;
  float most = x[0];
  double sum = 0;
  for (size_t at = 0; at < cols; ++at) most = fmaxf(most, x[at]);
  for (size_t at = 0; at < cols; ++at) sum += y[at] = expf(x[at] - most);
  for (size_t at = 0; at < cols; ++at) y[at] /= sum;
}

extern "C" void solution(const float* x, float* y, size_t rows, size_t cols) {
  softmax<<<(rows + 63) / 64, 64>>>(x, y, rows, cols);
}
"""
FOLDER = {
    "submission.py": "from tools.building import library\n\ndef ModelNew(x):\n    return library.run(x)\n",
    "tools/__init__.py": "",
    "tools/building.py": """import ctypes, pathlib, types
import torch
from torch.utils.cpp_extension import load

here = pathlib.Path(__file__).parents[1]
built = ctypes.CDLL(load("own", [here / "src/kernel.cpp"], extra_include_paths=["include"], is_python_module=False))

def run(x):
    y = torch.empty_like(x)
    built.kernel(ctypes.c_void_p(x.data_ptr()), ctypes.c_void_p(y.data_ptr()), x.numel())
    return y

library = types.SimpleNamespace(run=run)
""",
    "src/kernel.cpp": """#include "math/one.h"
extern "C" void kernel(float* x, float* y, int count) { while (count--) y[count] = one(x[count]); }
""",
    "include/math/one.h": '#include <cmath>\n#include "../real.h"\ninline real one(real x) { return std::tanh(x); }\n',
    "include/real.h": "// The type of an element.\nusing real = float;\n",
}


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


def test_a_bare_cpp_file_is_timed_on_the_cpu(tmp_path):
    result = judge("softmax", write(tmp_path, {"mine.cpp": SOFTMAX}) / "mine.cpp", torch_compile=False)
    assert (result.verdict, result.environment.device, result.custom_kernels.ran) == ("accepted", "cpu", True)
    assert result.time_us


@pytest.mark.slow
def test_a_bare_cuda_file_compiles_with_half_operators_and_needs_a_gpu():
    result = judge("softmax", CUDA_SOFTMAX, filename="mine.cu", device="cpu")
    assert result.verdict == "unsupported"
    assert "The CUDA code compiles" in result.message


@pytest.mark.gpu
def test_a_bare_cuda_file_is_captured_and_a_failed_launch_is_reported():
    result = judge("softmax", CUDA_SOFTMAX, filename="mine.cu", device="cuda", torch_compile=False)
    assert result.verdict == "accepted", result.message
    assert not result.cases[0].timing.blocking
    assert result.custom_kernels.ran
    result = judge("softmax", CUDA_SOFTMAX.replace("64>>>", "4096>>>"), filename="mine.cu", device="cuda")
    assert result.verdict == "runtime_error"
    assert "CUDA reported an error in solution" in result.message
    assert judge("softmax", SOFTMAX, filename="mine.cpp", device="cuda").verdict == "unsupported"


def test_inputs_weights_outputs_and_sizes_come_in_the_order_that_is_shown():
    task = problem(
        "total.add_(x)\nreturn self.norm.weight * x * scale + self.norm.bias, (x > 0).sum(1)",
        init="self.norm = torch.nn.LayerNorm(256)",
        arguments="x, total, scale",
        inputs="torch.randn(ROWS, 256), torch.randn(ROWS, 256), 0.5",
    )
    declaration = find_signature(task, "cpu").declaration
    assert declaration == (
        'extern "C" void solution(const float* x, float* total, double scale, const float* norm_weight, '
        "const float* norm_bias, float* y0, int64_t* y1, size_t rows)"
    )
    source = """void solve(float* x, float* total, float scale, float* w, float* b, float* y, long long* n, int rows) {
      for (int at = 0; at < rows * 256; ++at) {
        total[at] += x[at];
        y[at] = w[at % 256] * x[at] * scale + b[at % 256];
        n[at / 256] = (at % 256 ? n[at / 256] : 0) + (x[at] > 0);
      }
    }"""
    result = judge(task, source, filename="a.cpp", entry="solve", mode="test")
    assert result.verdict == "accepted", result.message
    assert "weights" in result.cases[0].families


@pytest.mark.parametrize(
    ("old", "new", "said", "at"),
    [
        ("most = x[0]", "most = z[0]", "was not declared", "z[0]"),
        ("size_t cols)", "size_t cols, int more)", "solution has 5 parameters, and this problem passes 4", "more"),
        ("float* y", "double* y", "Parameter 2 of solution must be `float* y`", "double* y"),
        ("size_t cols", "char cols", "Parameter 4 of solution is too narrow for 4,096", "char cols"),
    ],
)
def test_a_bare_files_mistake_is_named_at_its_line(old, new, said, at):
    source = SOFTMAX.replace(old, new)
    result = judge("softmax", source, filename="mine.cpp", mode="test")
    assert (result.verdict, result.file, result.line) == ("compile_error", None, line_of(at, source))
    assert said in result.message


def test_a_problem_without_a_signature_says_why():
    task = problem(inputs="torch.randn(256, ROWS).T")
    why = find_signature(task, "cpu").why_none
    assert why == "Its input x is neither a contiguous tensor nor a number."
    result = judge(task, SOFTMAX, filename="mine.cpp", mode="test")
    assert result.verdict == "invalid"
    assert why in result.message


def test_a_signature_tells_nothing_of_a_hidden_case():
    cases = (Case(name="open"), Case(name="closed", hidden=True, cpu={"ROWS": "secret"}))
    why = find_signature(problem(manifest={"cases": cases}), "cpu").why_none
    assert why == "Its cases differ in the number or the types of their arguments."


@pytest.mark.slow
def test_the_bundled_signatures_are_up_to_date():
    assert signatures_file().read_text() == bundled_signatures(), "Run python -m kerneljudge.authoring.signatures"


def test_a_generated_starter_compiles_and_is_called():
    signature = known_signature(load_problem(example("softmax")).version)
    assert signature.declaration == 'extern "C" void solution(const float* x, float* y, size_t rows, size_t cols)'
    assert judge("softmax", signature.starters["bare_cpp.cpp"], filename="a.cpp", mode="test").verdict == "wrong_answer"


def test_a_folder_imports_its_modules_and_builds_its_sources_with_their_headers(tmp_path):
    result = judge(problem(), write(tmp_path, FOLDER), device="cpu", mode="test")
    assert result.verdict == "accepted", result.message


@pytest.mark.parametrize(
    ("path", "old", "new", "verdict"),
    [
        ("include/real.h", "= float", "= flout", "compile_error"),
        ("tools/building.py", "empty_like", "emty_like", "runtime_error"),
        ("tools/building.py", "return y", "return y y", "invalid"),
        ("submission.py", "library.run(x)", "library.walk(x)", "runtime_error"),
    ],
)
def test_an_error_in_a_folder_names_its_file_and_line(tmp_path, path, old, new, verdict):
    files = FOLDER | {path: FOLDER[path].replace(old, new)}
    result = judge(problem(), write(tmp_path, files), device="cpu", mode="test")
    line = line_of(new, files[path])
    assert (result.verdict, result.file, result.line) == (verdict, path, line)
    assert result.message.startswith(f"{path}, line {line}: ")
    if verdict == "compile_error":
        assert (result.diagnostics[0].file, result.diagnostics[0].line) == (path, line)


def test_a_manifest_may_name_the_default_entry():
    task = problem(header="def kernel(x):\n    return x.tanh()", manifest={"entry": "kernel"})
    sources = ("def kernel(x):\n    return x.tanh()", submission(), "unused = 1")
    own, usual, inherited = (judge(task, source, device="cpu", mode="test") for source in sources)
    assert (own.verdict, usual.verdict, inherited.verdict) == ("accepted", "accepted", "invalid")
    assert "no class or function named kernel" in inherited.message
