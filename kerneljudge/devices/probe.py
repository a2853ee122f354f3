"""A sandboxed process that reports the device and the toolchain, and so shows that the sandbox works with them."""

import os
import platform
import re
import subprocess
from importlib import metadata
from pathlib import Path

import torch
from torch.utils import cpp_extension

from kerneljudge.compat.cpp_extension import cxx_standard
from kerneljudge.contract import DeviceKind
from kerneljudge.devices import cuda_driver, cuda_kernels
from kerneljudge.languages import LANGUAGES
from kerneljudge.protocol import Probe, Probed
from kerneljudge.sandbox import Channel
from kerneljudge.version import __version__


def main(supervisor: Channel) -> None:
    device = supervisor.receive(Probe).device
    Path(__file__).read_bytes()  # fails where the installation is unreadable to the sandbox's own user
    if device is DeviceKind.CPU:
        supervisor.send(Probed(name=_processor(), identity="cpu", versions=_versions(), cxx_standard=cxx_standard()))
        return
    gpu = torch.cuda.get_device_properties(0)  # makes no context, so it cannot disturb another judgement's timing
    supervisor.send(
        Probed(
            name=gpu.name,
            identity=str(gpu.uuid),
            versions=_versions(),
            cxx_standard=cxx_standard(),
            driver=_find(r"\b(\d+\.\d+[.\d]*)", _read("/proc/driver/nvidia/version")),
            capability=(gpu.major, gpu.minor),
            memory_bytes=gpu.total_memory,
            is_under_mps=cuda_driver.is_under_mps(),
            kernels=cuda_kernels.compile_for((gpu.major, gpu.minor)),
        )
    )
    supervisor.receive()  # the driver starts and stops sooner for others while one process has it open


def _processor() -> str:
    """With the number of cores, as times on different numbers of them do not belong on one board."""
    model = _find(r"model name\s*: (.*)", _read("/proc/cpuinfo")) or platform.machine()
    cores = len(os.sched_getaffinity(0))
    return f"{' '.join(model.split())} ({cores} core{'s' * (cores > 1)})"


def _versions() -> dict[str, str]:
    home = cpp_extension.CUDA_HOME
    versions = {
        "kerneljudge": __version__,
        "python": platform.python_version(),
        "torch": str(torch.__version__),
        **{row.distribution: _installed_version(row.distribution) for row in LANGUAGES if row.distribution},
        "cxx": _find(r"(.+)", _run(cpp_extension.get_cxx_compiler())),
        "nvcc": _find(r"\bV(\d[.\d]*)", _run(f"{home}/bin/nvcc")) if home else None,
        "ninja": _find(r"(\d[.\d]*\d)", _run("ninja")),
    }
    return {name: version for name, version in versions.items() if version}


def _installed_version(distribution: str) -> str | None:
    return next((found.version for found in metadata.distributions(name=distribution)), None)


def _find(pattern: str, text: str) -> str | None:
    return found[1] if (found := re.search(pattern, text)) else None


def _read(path: str) -> str:
    return Path(path).read_text() if os.path.exists(path) else ""


def _run(program: str) -> str:
    try:
        return subprocess.run([program, "--version"], capture_output=True, text=True, check=False).stdout
    except FileNotFoundError:
        return ""
