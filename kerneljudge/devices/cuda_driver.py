"""The parts of the CUDA driver that PyTorch does not expose. Work goes on the legacy default stream unless said."""

import ctypes
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace
from typing import Any

import torch

from kerneljudge.devices.layout import aligned

try:
    from cuda.bindings import driver, nvrtc
except ModuleNotFoundError:  # a CPU build of PyTorch does not bring them, and does not need them
    driver = nvrtc = None

_LEGACY_STREAM = 0
# The default stream of code that is built with `--default-stream per-thread`. Unlike the legacy one it can be captured,
# and each of the two waits for the other.
PER_THREAD_STREAM = 2


def _checked(returned: tuple[Any, ...]) -> Any:
    status, *values = returned
    if int(status) != 0:
        raise RuntimeError(f"CUDA error: {status.name}")
    return values[0] if values else None


def open_context() -> None:
    """Makes PyTorch's context current, as the calls below need."""
    torch.zeros(1, device="cuda").add_(1).item()


def is_under_mps() -> bool:
    attribute = driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MPS_ENABLED
    status, enabled = driver.cuDeviceGetAttribute(attribute, _checked(driver.cuDeviceGet(0)))
    return int(status) == 0 and bool(enabled)


def peak_bytes_per_us() -> float:
    """From the memory's clock, in kHz and with two transfers a cycle, and its bus, in bits."""
    names = ("CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE", "CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH")
    device = _checked(driver.cuDeviceGet(0))
    clock, bus = (
        _checked(driver.cuDeviceGetAttribute(getattr(driver.CUdevice_attribute, name), device)) for name in names
    )
    return float(2 * clock / 1000 * bus / 8) or math.inf


def bytes_at(address: int, nbytes: int) -> torch.Tensor:
    interface = {"shape": (nbytes,), "typestr": "|u1", "data": (address, False), "version": 2}
    return torch.as_tensor(SimpleNamespace(__cuda_array_interface__=interface), device="cuda")


def _allocation() -> Any:
    allocation = driver.CUmemAllocationProp()
    allocation.type = driver.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
    allocation.requestedHandleTypes = driver.CUmemAllocationHandleType.CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR
    allocation.location.type = driver.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
    allocation.location.id = 0
    return allocation


def _granular(nbytes: int) -> int:
    minimum = driver.CUmemAllocationGranularity_flags.CU_MEM_ALLOC_GRANULARITY_MINIMUM
    return aligned(nbytes, _checked(driver.cuMemGetAllocationGranularity(_allocation(), minimum)))


def create_shared(nbytes: int) -> tuple[int, int]:
    """New device memory: its address here, and a descriptor by which another process can map it."""
    allocation = _allocation()
    handle = _checked(driver.cuMemCreate(_granular(nbytes), allocation, 0))
    fd = _checked(driver.cuMemExportToShareableHandle(handle, allocation.requestedHandleTypes, 0))
    return _map(handle, nbytes), int(fd)


def map_shared(fd: int, nbytes: int) -> int:
    return _map(_checked(driver.cuMemImportFromShareableHandle(fd, _allocation().requestedHandleTypes)), nbytes)


def _map(handle: Any, nbytes: int) -> int:
    size = _granular(nbytes)
    address = _checked(driver.cuMemAddressReserve(size, 0, 0, 0))
    _checked(driver.cuMemMap(address, size, 0, handle, 0))
    access = driver.CUmemAccessDesc()
    access.location.type = driver.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
    access.location.id = 0
    access.flags = driver.CUmemAccess_flags.CU_MEM_ACCESS_FLAGS_PROT_READWRITE
    _checked(driver.cuMemSetAccess(address, size, [access], 1))
    return int(address)


def map_host(address: int, nbytes: int) -> int:
    """Lets the GPU use host memory, and returns its address there."""
    _checked(driver.cuMemHostRegister(address, nbytes, driver.CU_MEMHOSTREGISTER_DEVICEMAP))
    return int(_checked(driver.cuMemHostGetDevicePointer(address, 0)))


def queue_wait(address: int, value: int, stream: int = _LEGACY_STREAM) -> None:
    """Holds the stream until the word at `address` is `value` or more."""
    _checked(driver.cuStreamWaitValue32(stream, address, value, 0))


def queue_write(address: int, value: int, stream: int = _LEGACY_STREAM) -> None:
    _checked(driver.cuStreamWriteValue32(stream, address, value, 0))


@contextmanager
def captured(work: Callable[[], None]) -> Iterator[Callable[[], None]]:
    """Records what `work` puts on the per-thread stream. Gives a function that queues all of it there, as one graph."""
    relaxed = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED  # so that the work may allocate
    _checked(driver.cuStreamBeginCapture(PER_THREAD_STREAM, relaxed))
    try:
        work()
    finally:
        ended = driver.cuStreamEndCapture(PER_THREAD_STREAM)
    graph = _checked(ended)
    if any(map(_reads_host_memory, _nodes(graph))):
        raise RuntimeError("A graph would copy from the host's memory only after the call had let go of it.")
    executable = _checked(driver.cuGraphInstantiate(graph, 0))
    _checked(driver.cuGraphUpload(executable, PER_THREAD_STREAM))
    torch.cuda.synchronize()
    yield lambda: _checked(driver.cuGraphLaunch(executable, PER_THREAD_STREAM))
    _checked(driver.cuGraphExecDestroy(executable))
    _checked(driver.cuGraphDestroy(graph))


def _nodes(graph: Any) -> list[Any]:
    count = driver.cuGraphGetNodes(graph)[2]
    return list(_checked(driver.cuGraphGetNodes(graph, count))) if count else []


def _reads_host_memory(node: Any) -> bool:
    if _checked(driver.cuGraphNodeGetType(node)) != driver.CUgraphNodeType.CU_GRAPH_NODE_TYPE_MEMCPY:
        return False
    copy, kinds = _checked(driver.cuGraphMemcpyNodeGetParams(node)), driver.CUmemorytype
    if copy.srcMemoryType != kinds.CU_MEMORYTYPE_UNIFIED:
        return bool(copy.srcMemoryType == kinds.CU_MEMORYTYPE_HOST)
    attribute = driver.CUpointer_attribute.CU_POINTER_ATTRIBUTE_MEMORY_TYPE
    status, kind = driver.cuPointerGetAttribute(attribute, copy.srcDevice)
    return int(status) != 0 or int(kind) != int(kinds.CU_MEMORYTYPE_DEVICE)


def compile_cubin(source: str, capability: tuple[int, int]) -> bytes:
    program = _checked(nvrtc.nvrtcCreateProgram(source.encode(), b"referee.cu", 0, [], []))
    _checked(nvrtc.nvrtcCompileProgram(program, 1, [b"--gpu-architecture=sm_%d%d" % capability]))
    cubin = bytearray(_checked(nvrtc.nvrtcGetCUBINSize(program)))
    _checked(nvrtc.nvrtcGetCUBIN(program, cubin))
    return bytes(cubin)


class Module:
    """Kernels whose parameters are all 64 bits wide."""

    def __init__(self, cubin: bytes) -> None:
        module = _checked(driver.cuModuleLoadData(cubin))
        self._kernel = cache(lambda name: _checked(driver.cuModuleGetFunction(module, name.encode())))

    def launch(self, name: str, grid: tuple[int, int], threads: int, arguments: Sequence[int | float]) -> None:
        types = tuple(ctypes.c_double if isinstance(value, float) else ctypes.c_longlong for value in arguments)
        parameters = (tuple(arguments), types)
        _checked(driver.cuLaunchKernel(self._kernel(name), *grid, 1, threads, 1, 1, 0, _LEGACY_STREAM, parameters, 0))
