"""What the judge's own process knows of each kind of device. It imports no PyTorch."""

import glob
import os
import subprocess
import sys
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from kerneljudge import quotas
from kerneljudge.contract import DeviceKind
from kerneljudge.contract.messages import Message
from kerneljudge.devices import nvml

_MOST_SEATS = 10
_BYTES_PER_SEAT = 6 << 30  # two contexts take over a GiB, before any tensor
_WSL_DRIVER = "/usr/lib/wsl/lib/libcuda.so.1"
_MIG_ADMINISTRATION = ("nvidia-cap1", "nvidia-cap2")  # These make and watch instances. The others each open one.


class DeviceUnavailable(Exception):
    """The device or its sandbox cannot be used. The message says why."""


class NoGpu(DeviceUnavailable):
    pass


class Backend(ABC):
    kind: ClassVar[DeviceKind]
    # Whether it works through a queue. Its calls can then be captured, and stopping a process does not stop its work.
    has_queue: ClassVar[bool]
    # Whether its times are those of the host's own cores. Compilers then disturb them, and they drift.
    is_host: ClassVar[bool]
    # The share of a problem's `run_s` after which a single call is taken to hang, if the reference is quick.
    hang_share: ClassVar[float]
    advice: ClassVar[str] = ""  # for when it does not start
    torch_environment: ClassVar[dict[str, str]] = {}  # These variables are set before PyTorch is imported.

    def start_driver(self) -> None:
        """Does what a sandbox lacks the right to do."""
        return

    def sandbox_environment(self) -> dict[str, str]:
        return {}

    def sandbox_files(self) -> tuple[str, ...]:
        return ()

    def building_cores(self) -> tuple[int, ...]:
        """Those that compilers may use. None means all."""
        return ()

    def free_bytes(self, identity: str) -> int | None:
        """None if it has no memory of its own, or does not tell."""
        return None

    @abstractmethod
    def seats(self, memory_bytes: int) -> int:
        """How many judgements may be on it together."""


@dataclass(frozen=True)
class Cpu(Backend):
    kind = DeviceKind.CPU
    has_queue = False
    is_host = True
    hang_share = 1 / 2  # Triton and Pallas run in interpreters here

    def seats(self, memory_bytes: int) -> int:
        return min(max(quotas.judgements() // 2, 2), _MOST_SEATS)


@dataclass(frozen=True)
class NvidiaGpu(Backend):
    name: str  # as in CUDA_VISIBLE_DEVICES

    kind = DeviceKind.CUDA
    has_queue = True
    is_host = False
    hang_share = 1 / 6  # a judgement makes at least six calls
    advice = " To judge without the GPU, use the device `cpu`."
    torch_environment = {"THP_MEM_ALLOC_ENABLE": "1"}  # Huge pages halve the time to make large weights on the host.

    def start_driver(self) -> None:
        """The first program to start CUDA after a boot makes /dev/nvidia-uvm."""
        if not os.path.exists("/dev/nvidia-uvm"):
            start = "import ctypes; ctypes.CDLL('libcuda.so.1').cuInit(0)"
            subprocess.run([sys.executable, "-c", start], capture_output=True, check=False)

    def sandbox_environment(self) -> dict[str, str]:
        return {"CUDA_VISIBLE_DEVICES": self.name, "PYTORCH_NVML_BASED_CUDA_CHECK": "0"}

    def sandbox_files(self) -> tuple[str, ...]:
        nodes = [node for node in glob.glob("/dev/nvidia*") if not os.path.isdir(node)]
        if self.name.startswith("MIG-") or nvml.mig_gpus():
            caps = glob.glob("/dev/nvidia-caps/*")
            nodes += [node for node in caps if os.path.basename(node) not in _MIG_ADMINISTRATION]
        return tuple(nodes)

    def building_cores(self) -> tuple[int, ...]:
        """All but a quarter, which is left to whoever is being timed. Threads of one core stay on the same side."""
        cores = sorted(os.sched_getaffinity(0), key=lambda core: (_first_sibling(core), core))
        return tuple(cores[len(cores) // 4 :])

    def free_bytes(self, identity: str) -> int | None:
        return nvml.free_bytes(identity)

    def seats(self, memory_bytes: int) -> int:
        return max(min(memory_bytes // _BYTES_PER_SEAT, quotas.judgements(), _MOST_SEATS), 1)


def find_backend(device: DeviceKind | str | None) -> Backend:
    """`device` is `cpu`, `cuda`, `cuda:N`, or None for a GPU if there is one. Raises `ValueError` or `NoGpu`."""
    gpus = visible_gpus()
    kind, _, number = (device or (DeviceKind.CUDA if gpus else DeviceKind.CPU)).partition(":")
    if DeviceKind(kind) is DeviceKind.CPU:
        return Cpu()
    if not gpus:
        raise NoGpu(unusable_gpu() or Message("no_gpu"))
    if (index := int(number or 0)) not in range(len(gpus)):
        raise NoGpu(Message("no_such_device", device=str(device), last=len(gpus) - 1))
    return NvidiaGpu(gpus[index])


def all_devices(device: str | None) -> list[str | None]:
    """Each GPU of the host where `device` does not name one, and else that device alone."""
    count = len(visible_gpus()) if device in (None, DeviceKind.CUDA) else 0
    return [f"{DeviceKind.CUDA}:{index}" for index in range(count)] or [device]


def visible_gpus() -> list[str]:
    if not os.path.exists("/dev/nvidiactl"):
        return []
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if listed is None:
        return list(nvml.mig_gpus() or ()) or [str(index) for index in range(nvml.gpu_count() or 1)]
    names = [name.strip() for name in listed.split(",")]
    return names[: next((at for at, name in enumerate(names) if name in ("", "-1")), None)]  # as CUDA reads it


def unusable_gpu() -> str | None:
    """Why the CPU is used on a host that seems to have a GPU."""
    if os.path.exists(_WSL_DRIVER) and not os.path.exists("/dev/nvidiactl"):
        return Message("wsl")
    return None


def _first_sibling(core: int) -> int:
    with suppress(OSError, ValueError):  # a host that does not tell is taken to have one thread a core
        siblings = Path(f"/sys/devices/system/cpu/cpu{core}/topology/thread_siblings_list").read_text()
        return int(siblings.replace("-", ",").partition(",")[0])
    return core
