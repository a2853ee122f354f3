"""A sandboxed process that reports the device and the toolchain, and so shows that the sandbox works with them."""

import ctypes
import os
import platform
import re
import subprocess
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import torch
from torch.utils import cpp_extension

from kerneljudge import quotas
from kerneljudge.compat.cpp_extension import cxx_standard
from kerneljudge.contract import DeviceKind
from kerneljudge.devices import cuda_driver, cuda_kernels, fitness
from kerneljudge.languages import LANGUAGES
from kerneljudge.protocol import Health, Probe, Probed
from kerneljudge.sandbox import Channel
from kerneljudge.version import __version__


def main(supervisor: Channel) -> None:
    device = supervisor.receive(Probe).device
    Path(__file__).read_bytes()  # fails where the installation is unreadable to the sandbox's own user
    if device is DeviceKind.CPU:
        supervisor.send(Probed(name=_processor(), identity="cpu", versions=_versions(), cxx_standard=cxx_standard()))
        return
    if fault := fitness.driver_fault(torch.version.cuda, _driver_cuda()) or fitness.card_fault(_card()):
        supervisor.send(Health(fault=fault))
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


def _driver_cuda() -> int:
    version = ctypes.c_int(0)
    with suppress(OSError):  # PyTorch then says what is missing
        ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    return version.value


def _card() -> fitness.Card:
    from cuda.bindings import driver  # a CPU build of PyTorch does not bring it

    gpu = torch.cuda.get_device_properties(0)
    built_for = re.findall(r"_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    device = driver.cuDeviceGet(0)[1]
    attributes = {}
    for name in ("COMPUTE_MODE", *fitness.NEEDED_FEATURES):
        attribute = getattr(driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        status, value = driver.cuDeviceGetAttribute(attribute, device)
        if int(status) == 0:
            attributes[name] = int(value)
    capabilities = tuple((int(major), int(minor)) for major, minor in built_for)
    return fitness.Card(gpu.name, (gpu.major, gpu.minor), capabilities, attributes)


def _processor() -> str:
    """With the number of cores, as times on different numbers of them do not belong on one board."""
    facts = _read("/proc/cpuinfo")
    model = _find(r"model name\s*: (.*)", facts) or platform.machine()
    if model == "unknown":  # as gVisor says
        model = " ".join(_find(rf"{field}\s*: (.*)", facts) or "" for field in ("vendor_id", "cpu family", "model"))
    cores = quotas.cores()
    if "OMP_NUM_THREADS" in os.environ:
        cores = min(cores, torch.get_num_threads())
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
