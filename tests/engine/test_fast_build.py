"""The fast build against the stock build: the same results, conversions, exceptions and machine code."""

import os
import re
import secrets
from pathlib import Path

import pytest

from benchmarks.fast_build import machine_code
from kerneljudge import describe_device, judge
from kerneljudge.build.fast import tokens
from kerneljudge.build.fast.coverage import NotCovered
from kerneljudge.build.request import BuildRequest, Prebuilt
from kerneljudge.build.toolchain import find_toolchain
from kerneljudge.pipeline.flags import adapt
from tests.prebuilt import fast_coverage, prebuilt
from tests.samples import line_of, problem, submission

HOST_CODE = r"""
using torch::Tensor;
int as_int(int v) { return v; }
int64_t as_long(const int64_t v) { return v; }
size_t as_size(size_t v) { return v; }
float as_float(float v) { return v; }
float as_pointee(const float* __restrict__ v) { return *v; }
bool as_bool(bool v) { return v; }
std::string as_text(const std::string& v) { return v + "!"; }
std::vector<int64_t> as_list(at::IntArrayRef v) { return v.vec(); }
std::vector<int> as_vector(std::vector<int> v) { return v; }
std::tuple<int, int> as_pair(std::tuple<int, int> v) { return v; }
bool is_given(std::optional<Tensor> v) { return v.has_value(); }
Tensor same(Tensor x) { return x; }
Tensor nothing() { return Tensor(); }
void bump(Tensor& x) { x += 1; x.mul_(2.5); }
double first(const Tensor& x) { return x.data_ptr<float>()[0]; }
float corner(Tensor x) { auto a = x.accessor<float, 2>(); return a[a.size(0) - 1][1]; }
int64_t extent(Tensor x, int d) { return x.size(d) * 100 + x.stride(d); }
std::vector<int64_t> sliced_sizes(Tensor x, int d) { return x.sizes().slice(d).slice(0, 1).vec(); }
double only(Tensor x) { return x.item<double>(); }
std::tuple<Tensor, Tensor> peak(Tensor x) { return x.max(1); }
std::vector<Tensor> many(Tensor x) {
  auto options = torch::TensorOptions().dtype(torch::kInt64).device(x.device());
  return {x.var(1), torch::var(x, 1), x.sum({1, 0}), x.mean(-1, true),
          x.to(torch::kDouble), x.to(options), x[1], -x / 2, 1 - x * x,
          torch::zeros({2, x.size(0)}, options), torch::full({2}, 3), torch::full({2}, true), torch::arange(0, 1, 0.25),
          at::cat({x, x}, 1), x.t().contiguous().view({-1}), torch::ones_like(x, torch::dtype(torch::kInt32)),
          torch::conv1d(x.unsqueeze(0), torch::ones({1, 2, 2}), {}, 1, 1), torch::gelu(x, "tanh"), x.clamp(1, 4)};
}
Tensor edited(Tensor x, int row) {
  Tensor y = x.clone(), other = y[0];
  y.index({row, int64_t(-1)}) = x.index({0}).sum();
  y[0][1] = 2.5f;
  other = x[1];
  y[1 - row] = other + y[1 - row];
  return y;
}
void checks(Tensor x, int which) {
  TORCH_CHECK(which != 0);
  TORCH_CHECK(which != 1, "got ", x.sizes(), ' ', x.scalar_type(), " ", x.dtype(), " on ", x.device(), 1.5f, true)
  if (which == 2) AT_ERROR("number ", which);
  AT_ASSERTM(which != 3, "asserted");
  if (which == 4) throw std::invalid_argument("bad");
  TORCH_CHECK(x.dtype() == torch::kFloat32 && x.sizes() == x.sizes() && !x.type().is_cuda(), "wrong type");
}
Tensor narrow_sum(Tensor x) {
  Tensor y = torch::zeros({2}, x.options());
  AT_DISPATCH_ALL_TYPES_AND3(at::kHalf, at::ScalarType::BFloat16, at::kFloat8_e4m3fn, x.scalar_type(), "sum", [&] {
    const scalar_t* values = x.data_ptr<scalar_t>();
    y.data_ptr<scalar_t>()[0] = values[1] / values[3] + values[5];
    y[1] = x[0][2].item<scalar_t>() * 1.0;
  });
  return y;
}
Tensor halved(Tensor x) { return x.to(torch::kFloat16) * at::Half(0.3f) + c10::BFloat16(0.3f); }
std::vector<Tensor> literals(Tensor x) {
  std::vector<int> sizes = {3, 4};
  return {torch::tensor(2.5f), torch::tensor({2.5}), torch::tensor({1, 2}, x.options()), torch::tensor(sizes),
          torch::tensor(x.sizes(), torch::kInt32), torch::pad(x, {1, 0}), std::get<1>(x.topk(2)),
          at::convolution(x.unsqueeze(0), torch::ones({1, 2, 2}), {}, {1}, {0}, {1}, false, {0}, 1)};
}
namespace plainly {
using namespace at;
Tensor rectified(const Tensor& x) { int64_t size = x.size(0); return relu(x - floor(2.5)) + ones({size, 1}, kDouble); }
}
Tensor rectified(Tensor x) { return plainly::rectified(x); }
int64_t width(Tensor x) {
  return AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "width", [&] { return sizeof(scalar_t); });
}
"""
CALLS = """
x = torch.arange(6.0).view(2, 3)
values = [0, 7, -1, 2**31, 2**70, 2.5, True, None, "a", [1, 2], (3,), [1.5], torch.tensor(3), x]
values.append(__import__("numpy").int64(4))
calls = [(name, value) for name in NAMES if name.startswith(("as_", "is_", "same")) for value in values]
calls += [("as_int",), ("as_int", 1, 2), ("nothing",), ("bump", x.clone()), ("peak", x), ("many", x)]
calls += [(name, v) for name in ("first", "corner", "only", "width") for v in (x, x.double(), x.int(), x[0], x[0, 1])]
calls += [("edited", v, row) for v in (x, x.int(), x[0]) for row in (0, 1, 2)]
calls += [("sliced_sizes", x, d) for d in range(4)]
calls += [("extent", x, d) for d in (0, -1, 2)] + [("checks", x, n) for n in range(6)] + [("checks", x.int(), 9)]
types = (torch.half, torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2, torch.int8)
calls += [("narrow_sum", x.to(each)) for each in types] + [(name, x) for name in ("halved", "literals", "rectified")]
calls += [("named", *given, by) for given in ((), (x,), (x, 3)) for by in ({}, {"d": 1}, {"x": x}, {"e": 1})]
calls += [("optional",), ("optional", x), ("texts",), ("texts", "b")]
for name, *arguments in calls:
    by_name = arguments.pop() if name == "named" else {}
    try:
        said = repr(getattr(kernels, name)(*arguments, **by_name))
    except Exception as error:
        said = f"{type(error).__name__}: {error}"
    # The log is capped, so each call gets a digest, and the start of what it said.
    said = __import__("re").sub(r'at "[^"]*main.cpp"', "", said)
    print(name, __import__("zlib").crc32(repr((said, arguments)).encode()), said[:45].replace("\\n", " "))
print(kernels.same(x) is x, [getattr(kernels, name).__doc__ for name in ("as_list", "bump", "peak", "is_given")])
print(kernels.__doc__, [getattr(kernels, name).__doc__ for name in ("named", "optional", "texts")])
"""
BINDINGS = """
  m.doc() = "Kernels";
  m.def("named", &extent, "By name", py::arg("x"), py::arg("d") = 0);
  m.def("optional", &is_given, pybind11::arg("v") = py::none());
  m.def("texts", [](std::string v) { return v + v; }, py::arg("v") = "a");
"""
DEVICE_CODE = """
#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAGuard.h>
#include <cuda_fp8.h>

template <typename scalar_t, typename Rows>
__global__ void squash(const Rows x, torch::PackedTensorAccessor64<scalar_t, 2> y) {
  for (int column = threadIdx.x; column < x.size(1); column += blockDim.x)
    y[blockIdx.x][column] = tanh(x[blockIdx.x][column]) + __half2float(__float2half(0 * fabsf(x[0][0])));
}

using fp8 = __nv_fp8_e4m3;
__global__ void pack(const at::BFloat16* x, at::Float8_e4m3fn* y, fp8* z, c10::Float8_e5m2* w) {
  y[threadIdx.x] = float(x[threadIdx.x] * x[0] + 1);
  z[threadIdx.x] = fp8(float(y[0] * y[1]));
  w[threadIdx.x] = std::exp(x[1]) / w[0];
}

torch::Tensor run(torch::Tensor x, int threads) {
  int version = 0;
  TORCH_CUDABLAS_CHECK(cublasGetVersion(at::cuda::getCurrentCUDABlasHandle(), &version));
  cublasLtHandle_t light = at::cuda::getCurrentCUDABlasLtHandle();
  TORCH_CHECK(light && version > 0 && at::cuda::getCurrentDeviceProperties()->warpSize == 32);
  const at::cuda::OptionalCUDAGuard guard(device_of(x));
  auto y = torch::empty_like(x);
  AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, x.scalar_type(), "squash", ([&] {
    squash<scalar_t><<<x.size(0), threads, 0, at::cuda::getCurrentCUDAStream()>>>(
        x.packed_accessor32<scalar_t, 2, torch::RestrictPtrTraits>(), y.packed_accessor64<scalar_t, 2>());
  }));
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return y;
}
"""


def extension(cpp, functions, cuda=None, name="kernels"):
    return f"""from torch.utils.cpp_extension import load_inline
CPP = r'''{cpp}'''
CUDA = {"None" if cuda is None else f"r'''{cuda}'''"}
NAMES = {functions!r}
kernels = load_inline("{name}", CPP, CUDA, functions=NAMES)
"""


def check(source, device="cpu", **options):
    return judge(problem(), source, device=device, mode="test", **options)


def cuda_submission(threads=128, name="kernels"):
    header = extension("torch::Tensor run(torch::Tensor x, int threads);", ["run"], DEVICE_CODE, name)
    return submission(f"return kernels.run(x, {threads})", header=header)


@pytest.fixture(scope="module")
def coverage():
    return fast_coverage()


@pytest.fixture(scope="module")
def precompiled_header():
    prebuilt(Prebuilt.PRECOMPILED_HEADER)


def test_host_code_converts_computes_and_fails_as_in_the_stock_build(precompiled_header):
    names = re.findall(r"^[a-zA-Z][^(\n]* (\w+)\(.*\) \{", HOST_CODE, re.MULTILINE)
    names = list(dict.fromkeys(names))
    bound = "".join(f'm.def("{name}", torch::wrap_pybind_function({name}), "{name}");' for name in names)
    module = f"PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {{ {bound} {BINDINGS} }}"
    source = submission(header=extension(HOST_CODE + module, names).replace(", functions=NAMES", "") + CALLS)
    fast, stock = check(source), check(source, stock_build=True)
    assert (fast.verdict, [each.method for each in fast.builds + stock.builds]) == ("accepted", ["fast", "stock"]), fast
    assert fast.log.splitlines() == stock.log.splitlines()
    for expected in (
        "TypeError: as_int(): incompatible",
        "IndexError: Dim",
        "RuntimeError: bad",
        "NotImplementedError",
        "named(x: torch.Tensor, d:",
    ):
        assert expected in fast.log


def test_kernels_have_the_stock_builds_machine_code(precompiled_header):
    if "nvcc" not in describe_device("cpu").versions:
        pytest.skip("needs nvcc and a CUDA build of PyTorch")
    name = f"unique_{secrets.token_hex(4)}"
    results = [check(cuda_submission(name=name), stock_build=forced) for forced in (False, True)]
    assert [(each.verdict, each.builds[0].method) for each in results] == [
        ("unsupported", "fast"),
        ("unsupported", "stock"),
    ]
    entries = Path(os.environ["KERNELJUDGE_CACHE"], "builds").glob("*.so")
    one, other = (machine_code(path) for path in entries if name.encode() in path.read_bytes())
    assert len(one) == 5
    assert one == other


@pytest.mark.gpu
def test_streams_guards_and_launch_checks_work_in_the_fast_build():
    right, too_wide = check(cuda_submission(), "cuda"), check(cuda_submission(threads=4096), "cuda")
    assert (right.verdict, right.builds[0].method) == ("accepted", "fast"), right
    assert (too_wide.verdict, too_wide.line) == ("runtime_error", line_of("kernels.run", cuda_submission()))
    assert "CUDA error: invalid" in too_wide.message


@pytest.mark.parametrize(
    ("value", "flags"),
    [("x.index({true}).squeeze(0).tanh()", []), ("x.index({true})[0].tanh()", ["-O1"])],
    ids=["precompiled", "other-flags"],
)
def test_what_the_stand_ins_lack_falls_back_by_itself(precompiled_header, value, flags):
    code = f"#include <torch/extension.h>\ntorch::Tensor run(torch::Tensor x) {{ return {value}; }}"
    header = extension(code, ["run"]).replace("functions=", f"extra_cflags={flags}, functions=")
    reasons = []
    header = header.replace('"kernels"', f'"unique_{secrets.token_hex(4)}"') if not flags else header
    result = check(submission("return kernels.run(x)", header=header), on_stock_build=reasons.append)
    assert (result.verdict, result.builds[0].method) == ("accepted", "stock"), result
    if not flags:
        assert reasons == [result.builds[0].why_stock]
        assert "at::Subscript" in reasons[0]


def test_a_missing_header_is_reported_without_the_stock_build():
    source, reasons = submission(header=extension("#include <ATen/Nowhere.h>\nint run() { return 1; }", ["run"])), []
    result = check(source, on_stock_build=reasons.append)
    assert (result.verdict, result.line, reasons) == ("compile_error", line_of("Nowhere", source), [])
    assert "ATen/Nowhere.h: No such file" in result.message


def test_using_namespace_std_takes_the_fast_build():
    code = "using namespace std;\nauto run(at::Tensor x) { vector<int> n(1); return x.tanh() + sqrt(n[0]); }"
    result = check(submission("return kernels.run(x)", header=extension(code, ["run"])))
    assert (result.verdict, result.builds[0].method) == ("accepted", "fast"), result


@pytest.mark.parametrize(
    "mistake", ["return x * scale;", "return x.no_such_method();", "return torch::no_such_thing(x);", "return x }"]
)
def test_a_contestants_own_error_needs_no_stock_build(mistake):
    source = submission(header=extension(f"torch::Tensor run(torch::Tensor x) {{\n  {mistake}\n}}", ["run"]))
    result = check(source)
    assert (result.verdict, result.line, result.builds[0].method) == ("compile_error", line_of(mistake, source), "fast")
    assert "kj::" not in result.model_dump_json()


@pytest.mark.parametrize(
    ("code", "flag", "reason"),
    [
        ("c10::Tensor f();", "", "c10::Tensor"),
        ("torch::nn::Linear layer;", "", "torch::nn"),
        ("#include <ATen/Parallel.h>", "", "ATen/Parallel.h"),
        ("#define N 4\n#include <torch/types.h>", "", "the macro N"),
        ("#ifdef TORCH_VERSION_MAJOR\n#endif", "", "TORCH_VERSION_MAJOR"),
        ("int PyObject;", "", "the global name PyObject"),
        ("using namespace torch::indexing;", "", "using namespace torch::indexing"),
        ("using namespace std; int thread = 1;", "", "the name thread after"),
        ("using namespace std; using namespace c10;", "", "`using namespace std` beside `using namespace c10`"),
        ("using namespace std::chrono;", "", "using namespace std::chrono"),
        ("using namespace at; int sinc = 1;", "", "the name sinc after"),
        ("using namespace at; auto type = kFloat32;", "", "the name kFloat32 after"),
        ("using namespace torch; void f() { Generator g; }", "", "the name Generator after"),
        ("float f(at::Half* p) { return load(p); }", "", "a function named load"),
        ("", "-std=c++14", "C++14"),
        ("", "-DT=float", "defining T"),
    ],
)
def test_what_could_mean_something_else_with_pytorchs_headers_is_left_to_them(coverage, tmp_path, code, flag, reason):
    request = BuildRequest(name="a", units={"main.cpp": f"#include <torch/extension.h>\n{code}"}, cflags=(flag,))
    with pytest.raises(NotCovered, match=re.escape(reason)):
        coverage.write_headers(request, tmp_path)


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("using fp8 = __nv_fp8_e4m3; const auto a = b, c = d(e);", {"fp8", "a", "c"}),
        ('float operator""if(long double x); int a;', {"a"}),
        ("template <typename T, int N = 3> Result f(Given g) { int h; } Kind i[2];", {"f", "i"}),
        ("template <class T, if_t<is<T>::value, int> = 0> Map<K, T> f(); enum { A = 1 << 2, B };", {*"fAB"}),
        ("namespace n { int inner; } namespace { int a; } enum E { B = X, C }; using n::d;", {*"naEBCd"}),
    ],
)
def test_a_name_that_is_only_used_is_not_taken_for_a_global_one(code, names):
    assert tokens.global_names(code) == names


HOPPERS_OWN = ("-gencode=arch=compute_90a,code=sm_90a", "-gencode=arch=compute_90a,code=compute_90a")


@pytest.mark.parametrize(
    ("listed", "given", "built"),
    [
        ("8.0;9.0a", (), HOPPERS_OWN),
        ("9.0", (), ()),
        ("10.0a 8.6", (), ()),
        ("9.0a", ("-arch=sm_90",), ("-arch=sm_90",)),
        ("9.0a+PTX", ("-arch=sm_75",), ("", *HOPPERS_OWN)),
    ],
)
def test_a_files_own_architecture_list_counts_for_this_gpu_alone(listed, given, built):
    request = BuildRequest(name="a", units={"a.cu": ""}, cuda_cflags=given, with_cuda=True, architectures=listed)
    assert adapt(request, 17, (9, 0))[0].cuda_cflags == built


def test_cutlass_is_on_the_include_path_and_readable(tmp_path, monkeypatch):
    (version := tmp_path / "include/cutlass/version.h").parent.mkdir(parents=True)
    monkeypatch.setenv("CUTLASS_PATH", str(tmp_path))
    version.write_text("#define CUTLASS_MAJOR 3")
    toolchain = find_toolchain()
    if "CUDA_HOME" not in toolchain.environment:
        pytest.skip("needs nvcc")
    assert str(tmp_path / "include") in toolchain.environment["CPLUS_INCLUDE_PATH"].split(":")
    assert str(tmp_path / "include") in toolchain.readable
    version.write_text("#define CUTLASS_MAJOR 4")
    assert find_toolchain().cutlass_version != toolchain.cutlass_version


WANTS_FLOATS = 'is incompatible with parameter of type "const float *"'


@pytest.mark.parametrize(
    ("error", "is_believed"),
    [
        ('identifier "widht" is undefined', True),
        ('identifier "width" is undefined', True),
        ('expected a ";"', True),
        ('class "uint3" has no member "w"', True),
        ("‘blockIdx’ was not declared in this scope", True),
        ("invalid initialization of reference of type ‘kj::Tensor (&)()’ from expression of type ‘int(...)’", True),
        ('argument of type "kj::ElementOf<kj::ScalarType::Double>::type *" (aka "double *") ' + WANTS_FLOATS, True),
        ('argument of type "kj::Tensor" ' + WANTS_FLOATS, False),
        ('identifier "relu" is undefined', False),
        ('identifier "cublasHandle_t" is undefined', False),
        ('namespace "std" has no member "map"', False),
        ('class "kj::Tensor" has no member "sinh"', False),
        ('no operator "<<" matches these operands\n  operand types are: std::ostream << kj::Tensor', False),
    ],
)
def test_an_error_is_believed_only_if_pytorchs_headers_could_not_mend_it(coverage, error, is_believed):
    if "cublas" in error and "cublasHandle_t" not in coverage.vocabulary:
        pytest.skip("needs nvcc and a CUDA build of PyTorch")
    request = BuildRequest(name="a", units={"cuda.cu": "f(width, widht, relu(x));"})
    assert coverage.is_contestants_error(f"cuda.cu(1): error: {error}\n", request) == is_believed


@pytest.mark.parametrize(
    "error", ['namespace "at::cuda" has no member "getCurrentCUDAStream"', "‘cudaStream_t’ has not been declared"]
)
def test_a_missing_stream_is_believed_only_if_the_file_includes_none_of_pytorchs_headers_for_cuda(coverage, error):
    log = f"cuda.cu(1): error: {error}\n"
    requests = [BuildRequest(name="a", units={"cuda.cu": code}) for code in ("", "#include <ATen/cuda/Exceptions.h>")]
    assert [coverage.is_contestants_error(log, request) for request in requests] == [True, False]
