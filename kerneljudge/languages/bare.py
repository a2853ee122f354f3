"""A bare CUDA or C++ file, whose function takes pointers and sizes. It is built without PyTorch's headers.

The library says what its function takes, and that is set against the problem's signature when it is first called. So
the build does not depend on the problem, and starts before the reference has run.
"""

import ast
import ctypes
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from types import ModuleType
from typing import Any, NamedTuple

import torch

from kerneljudge.build.request import WITH_HALF_OPERATORS, BuildRequest, included_by
from kerneljudge.contract import DeviceKind, Verdict
from kerneljudge.contract.messages import Message
from kerneljudge.contract.signature import C_TYPES, FUNCTION, Parameter
from kerneljudge.contract.submission import SubmissionFormat
from kerneljudge.devices.tensors import unflatten
from kerneljudge.languages.interface import Language
from kerneljudge.parameters import NoSignature, arguments_of, leaves
from kerneljudge.protocol import Failure

# Each parameter is described by three numbers: whether it is a pointer, its kind and its size, or its pointee's.
# The templates come before the file, so that its macros cannot change them.
_BEFORE = """#include <cstddef>
#include <cstdint>
#include <type_traits>
namespace kerneljudge_call {
template <class T> constexpr int size_of() { if constexpr (std::is_void_v<T>) return 0; else return sizeof(T); }
template <class T> constexpr int kind_of() {
  return std::is_floating_point_v<T> ? 'f' : !std::is_integral_v<T> ? '?' : std::is_signed_v<T> ? 'i' : 'u';
}
template <class R, class... A> int describe(R (*)(A...), int* out, int room) {
  const int rows[][3] = {
      {std::is_pointer_v<A>, kind_of<std::remove_pointer_t<A>>(), size_of<std::remove_pointer_t<A>>()}..., {}};
  for (int at = 0; at < 3 * int(sizeof...(A)) && at < room; ++at) out[at] = rows[at / 3][at % 3];
  return sizeof...(A);
}
}
#ifdef __CUDACC__
extern "C" const char* kerneljudge_error() {
  cudaError_t error = cudaGetLastError();
  return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}
#else
extern "C" const char* kerneljudge_error() { return nullptr; }
#endif
"""
_AFTER = """#include "{file}"
#line {line} "{file}"
extern "C" void* kerneljudge_function(int* kj_count, int* kj_rows, int kj_room) {{ auto kj_entry = &{name}; \
*kj_count = kerneljudge_call::describe(kj_entry, kj_rows, kj_room); return (void*)kj_entry; }}
"""
_NUMBERS: dict[tuple[str, int], Any] = {
    ("f", 4): ctypes.c_float,
    ("f", 8): ctypes.c_double,
    **{("i", size): getattr(ctypes, f"c_int{8 * size}") for size in (1, 2, 4, 8)},
    **{("u", size): getattr(ctypes, f"c_uint{8 * size}") for size in (1, 2, 4, 8)},
}

_CPP_SELF_TEST = """extern "C" void solution(const float* x, float* y) {
  for (int i = 0; i < 4096; ++i) y[i] = 2 * x[i];
}
"""
_CUDA_SELF_TEST = """__global__ void twice(const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = 2 * x[i];
}

extern "C" void solution(const float* x, float* y) { twice<<<16, 256>>>(x, y); }
"""


class _Refused(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class _Declared(NamedTuple):
    """One parameter, as the compiler saw it."""

    is_pointer: bool
    kind: str  # f, i or u for a number, and ? for anything else
    nbytes: int  # 0 for void

    def fits(self, wanted: Parameter) -> bool:
        """Leaves free what changes no value: `const`, the width of a size, and how a half type is spelled."""
        if self.is_pointer != wanted.is_pointer:
            return False
        is_float = "float" in wanted.dtype
        if not self.is_pointer:
            return (self.kind, self.nbytes) in _NUMBERS and (self.kind == "f") == is_float
        nbytes = C_TYPES[wanted.dtype].nbytes
        return self.nbytes == 0 or (self.nbytes == nbytes and (nbytes < 4 or (self.kind == "f") == is_float))


class Bare(Language):
    self_tests = {"bare.cpp": _CPP_SELF_TEST, "bare.cu": _CUDA_SELF_TEST}

    _mark: Callable[[], None] | None = None

    def detect(self, tree: ast.Module) -> bool:
        return self.host.submission.format is not SubmissionFormat.PYTHON

    def precompiling(self, capability: tuple[int, int] | None) -> AbstractContextManager[None]:
        return nullcontext()

    def load(self, reference: ModuleType) -> Callable[..., Any] | None:
        host = self.host
        if host.submission.format is SubmissionFormat.PYTHON:
            return None
        if host.submission.format is SubmissionFormat.CPP and host.task.device is not DeviceKind.CPU:
            message = Message("cpp_on_gpu")
            raise _Refused(Failure(verdict=Verdict.UNSUPPORTED, message=message))
        path = host.build(self._request())
        if path is None:
            return lambda *_: None  # while precompiling, the build is only started
        try:
            library = ctypes.CDLL(str(path))
        except OSError as error:
            message = Message("does_not_link", error=str(error).removeprefix(f"{path}: ")[:2000])
            raise _Refused(Failure(verdict=Verdict.COMPILE_ERROR, message=message)) from None
        bind = self._bind

        class Solution(reference.Model):  # type: ignore[name-defined,misc]
            """It is constructed as the reference is, and so has its weights."""

            _call: Callable[..., Any] | None = None

            def __call__(self, *inputs: Any) -> Any:
                if self._call is None:
                    self._call = bind(library, reference, self, inputs)
                return self._call(inputs)

        return Solution

    @property
    def _name(self) -> str:
        return self.host.submission.entry or FUNCTION

    @property
    def _line(self) -> int:
        """Where the function is defined, as far as a search can tell, and else the file's last line."""
        source = self.host.submission.source.rstrip("\n")
        found = re.search(rf"^(?![ \t]*(?://|/?\*))[^\n]*?\b{self._name}\s*\(", source, re.MULTILINE)
        return source.count("\n", 0, found.start() if found else None) + 1

    def _request(self) -> BuildRequest:
        submission = self.host.submission
        main = submission.format.main_file
        is_cuda = submission.format is SubmissionFormat.CUDA
        unit = _BEFORE + _AFTER.format(file=main, line=self._line, name=self._name)
        openmp = ("-fopenmp",) if not is_cuda and re.search(r"pragma\s+omp\b|<omp\.h>", self.host.source) else ()
        return BuildRequest(
            name="submission",
            units={f"kerneljudge_call{submission.format.suffix}": unit},
            headers=included_by([unit], submission.files),
            cflags=("-O3", *openmp),
            cuda_cflags=("-O3", *WITH_HALF_OPERATORS) if is_cuda else (),
            ldflags=openmp,
            include_paths=(".",),
            with_cuda=is_cuda,
        )

    def _bind(
        self, library: ctypes.CDLL, reference: ModuleType, model: Any, first: Sequence[Any]
    ) -> Callable[[Sequence[Any]], Any]:
        """Returns a function of one call's inputs."""
        layout, task = self.host.layout, self.host.task
        assert layout
        try:
            signature, weights, sizes = arguments_of(task, reference, model, first, layout.changed, layout.outputs)
        except NoSignature as reason:
            message = Message("no_signature", reason=str(reason))
            raise _Refused(Failure(verdict=Verdict.INVALID, message=message)) from None
        declaration = signature.declared_in(self.host.submission.format)
        weights = [weight.detach().to(task.device.value).contiguous() for weight in weights]
        shapes = [(spec.shape, getattr(torch, spec.dtype)) for spec in layout.outputs.tensors]
        values = [*leaves(first), *weights, *shapes, *sizes]
        function = self._function(library, signature.parameters, values, declaration)
        last_error = library.kerneljudge_error
        last_error.restype = ctypes.c_char_p
        device = torch.device(task.device.value)

        def call(inputs: Sequence[Any]) -> Any:
            outputs = [torch.empty(shape, dtype=dtype, device=device) for shape, dtype in shapes]
            given = [*leaves(inputs), *weights, *outputs]
            arguments = [each.data_ptr() if isinstance(each, torch.Tensor) else each for each in given]
            if self._mark:
                self._mark()
            function(*arguments, *sizes)
            if self._mark:
                self._mark()
            if error := last_error():
                raise RuntimeError(f"CUDA reported an error in {self._name}: {error.decode()}")
            return unflatten(layout.outputs.skeleton, iter(outputs))

        return call

    def _function(self, library: ctypes.CDLL, wanted: Sequence[Parameter], values: list[Any], declaration: str) -> Any:
        """The library's function, if it takes what the problem gives."""

        def refuse(code: str, **parameters: object) -> _Refused:
            message = Message(code, function=self._name, signature=declaration[:3000], **parameters)
            return _Refused(Failure(verdict=Verdict.COMPILE_ERROR, message=message, line=self._line))

        count, rows = ctypes.c_int(), (ctypes.c_int * (3 * len(wanted)))()
        library.kerneljudge_function.restype = ctypes.c_void_p
        address = library.kerneljudge_function(ctypes.byref(count), rows, len(rows))
        if count.value != len(wanted):
            raise refuse("parameter_count", count=count.value, expected=len(wanted))
        types = []
        for at, (parameter, value) in enumerate(zip(wanted, values, strict=True)):
            declared = _Declared(bool(rows[3 * at]), chr(rows[3 * at + 1]), rows[3 * at + 2])
            right = parameter.declaration(self.host.submission.format)
            if not declared.fits(parameter):
                raise refuse("parameter_type", number=at + 1, expected=right)
            types.append(ctypes.c_void_p if declared.is_pointer else _NUMBERS[declared.kind, declared.nbytes])
            if type(value) is int and types[-1](value).value != value:
                raise refuse("parameter_too_narrow", number=at + 1, value=value, expected=right)
        return ctypes.CFUNCTYPE(None, *types)(address)

    @contextmanager
    def observe(self, mark: Callable[[], None]) -> Iterator[None]:
        self._mark = mark
        try:
            yield
        finally:
            self._mark = None

    def explain(self, error: BaseException) -> Failure | None:
        return error.failure if isinstance(error, _Refused) else None
