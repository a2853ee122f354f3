"""Compiles and launches referee.cu.

PyTorch could compare tensors too, but it loads each operator's kernels on first use, which took a quarter of a second
of every judgement, and it passes over the data ten times where `measure` does once.
"""

from dataclasses import dataclass
from functools import cache
from importlib import resources

import torch

from kerneljudge.devices import cuda_driver
from kerneljudge.devices.layout import is_dense
from kerneljudge.devices.tensors import dtype_name

_THREADS, _PER_THREAD, _MEASURING_BLOCKS = 256, 4, 2048
_FLOATS = ("float16", "bfloat16", "float32", "float64")
_MEASURED = {(got, want) for got in _FLOATS for want in (got, "float64")}

_provided: list[bytes] = []


@dataclass(frozen=True)
class Sums:
    """With `b` the expected tensor and `e` the other."""

    squares: float  # Σ b²
    errors: float  # Σ (e - b)²
    worst: float  # max |e - b| / (|b| + scale)


def compile_for(capability: tuple[int, int]) -> bytes:
    lines = [
        f"constexpr int THREADS = {_THREADS}, PER_THREAD = {_PER_THREAD};",
        resources.files(__package__).joinpath("referee.cu").read_text(),
        *(f"MEASURE({'double' if want == 'float64' else 'float'}, {got}, {want})" for got, want in sorted(_MEASURED)),
    ]
    return cuda_driver.compile_cubin("\n".join(lines), capability)


def provide(cubin: bytes) -> None:
    """Spares this process the compiling."""
    _provided.append(cubin)


def gather(calls: int, arguments: list[int], words: int) -> None:
    if words:
        _module().launch("gather", (_blocks(words), calls), _THREADS, [*arguments, words])


def total_pause_us(span_us: int, shortest_us: int) -> float:
    """How long other contexts had the GPU within the next `span_us`, in stretches of over `shortest_us`."""
    found = _found()
    _module().launch("total_pause", (1, 1), 1, [span_us * 1000, shortest_us * 1000, found.data_ptr()])
    torch.cuda.synchronize()
    return float(found.numpy()[0, 0]) / 1000


def can_measure(got: torch.Tensor, want: torch.Tensor) -> bool:
    return got.is_cuda and want.is_cuda and (dtype_name(got), dtype_name(want)) in _MEASURED and want.numel() > 0


def measure(got: torch.Tensor, want: torch.Tensor, scale: float) -> Sums:
    """For two tensors of one shape. They are copied unless they lie alike."""
    got, want = got.resolve_neg(), want.resolve_neg()
    if got.stride() != want.stride() or not (got.is_contiguous() or is_dense(tuple(got.shape), got.stride())):
        got, want = got.contiguous(), want.contiguous()
    blocks, found = min(_blocks(want.numel()), _MEASURING_BLOCKS), _found()
    arguments = [got.data_ptr(), want.data_ptr(), want.numel(), float(scale), found.data_ptr()]
    _module().launch(f"measure_{dtype_name(got)}_{dtype_name(want)}", (blocks, 1), _THREADS, arguments)
    torch.cuda.synchronize()
    squares, errors, worst = found.numpy()[:blocks].T
    return Sums(float(squares.sum()), float(errors.sum()), float(worst.max()))


def _blocks(count: int) -> int:
    return -(-count // (_THREADS * _PER_THREAD))


@cache
def _module() -> cuda_driver.Module:
    return cuda_driver.Module(_provided[0] if _provided else compile_for(torch.cuda.get_device_capability()))


@cache
def _found() -> torch.Tensor:
    return torch.empty(_MEASURING_BLOCKS, 3, dtype=torch.float64, device="cpu", pin_memory=True)
