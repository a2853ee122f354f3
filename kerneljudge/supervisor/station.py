"""A device, with its fork server and toolchain. One is set up for each process, and serves all its judgements."""

import atexit
import glob
import logging
import os
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from kerneljudge.build.cache import BuildCache
from kerneljudge.build.request import Prebuilt
from kerneljudge.build.toolchain import cuda_architecture, find_toolchain
from kerneljudge.contract import DeviceKind, Environment
from kerneljudge.languages import LANGUAGES
from kerneljudge.protocol import Probe, Probed
from kerneljudge.sandbox import ChannelClosed, Launcher, Policy, Sandbox, SandboxError, paths
from kerneljudge.sandbox.promises import ATTEMPTS
from kerneljudge.supervisor import findings, host, privacy
from kerneljudge.supervisor.prebuilt import PrebuildFailed, PrebuiltStore
from kerneljudge.supervisor.stopwatch import Stopwatch

logger = logging.getLogger(__name__)

PROBE = "kerneljudge.devices.probe:main"
BUILDER = "kerneljudge.build.builder:main"
PREBUILDER = "kerneljudge.build.prebuild:main"
REFEREE = "kerneljudge.referee.main:main"
PLAYER = "kerneljudge.player.main:main"
PRECOMPILER = "kerneljudge.player.precompile:main"
SELF_CHECK = "kerneljudge.player.self_check:main"
AUDITOR = "kerneljudge.referee.audit:main"
SIZER = "kerneljudge.referee.sizing:main"
HEALTH = "kerneljudge.devices.health:main"
ROOFLINE = "kerneljudge.devices.roofline:main"

BUILDER_MEMORY_MIB = 12 << 10

_PROBE_TIMEOUT_S = 120
_MOST_SEATS, _BYTES_PER_SEAT = 8, 10 << 30  # a waiting judgement's two contexts take over a GiB
_CPU_JUDGE_CAPABILITY = (8, 0)  # what CUDA is compiled for where it cannot run

_stations: dict[tuple[DeviceKind, str], "Station"] = {}
_stations_lock = threading.Lock()


class DeviceUnavailable(Exception):
    """The device or its sandbox cannot be used. The message says why."""


class NoGpu(DeviceUnavailable):
    pass


def open_station(kind: DeviceKind | None) -> "Station":
    gpu = os.environ.get("CUDA_VISIBLE_DEVICES", "0").partition(",")[0].strip()
    has_gpu = gpu not in ("", "-1") and os.path.exists("/dev/nvidiactl")
    kind = kind or (DeviceKind.CUDA if has_gpu else DeviceKind.CPU)
    if kind is DeviceKind.CUDA and not has_gpu:
        raise NoGpu(
            "This judge has no NVIDIA GPU. Use the device `cpu`. If its host has one, check `nvidia-smi` and "
            "CUDA_VISIBLE_DEVICES, and start a container with `--gpus`."
        )
    key = (kind, gpu if kind is DeviceKind.CUDA else "")
    with _stations_lock:
        if key not in _stations:
            _stations[key] = Station(*key)
        return _stations[key]


class Station:
    def __init__(self, kind: DeviceKind, gpu: str) -> None:
        self.kind, self._gpu = kind, gpu
        toolchain = find_toolchain()
        self._readable = toolchain.readable
        self._reachable = paths.outermost({*paths.SYSTEM, *paths.python_installation(), *toolchain.readable})
        environment = {
            **toolchain.environment,
            "LC_ALL": "C.UTF-8",
            # The imports must not start CUDA, which does not survive a fork. A sandbox is shown its GPU afterwards.
            "CUDA_VISIBLE_DEVICES": "",
            "PYTORCH_NVML_BASED_CUDA_CHECK": "1",
            "OMP_WAIT_POLICY": "PASSIVE",  # else the referee's idle threads spin on cores that the player is timed on
            "OPENBLAS_NUM_THREADS": "1",
            **{name: value for row in LANGUAGES for name, value in row.environment.get(kind, {}).items()},
        }
        payloads = (
            PROBE,
            BUILDER,
            PREBUILDER,
            REFEREE,
            PLAYER,
            PRECOMPILER,
            AUDITOR,
            SIZER,
            HEALTH,
            ROOFLINE,
            ATTEMPTS,
        )
        modules = {name.partition(":")[0] for name in (*payloads, *(row.implementation for row in LANGUAGES))}
        self._launcher = Launcher(sorted(modules), environment)
        self._namespaces = os.environ.get("KERNELJUDGE_NAMESPACES") != "0"
        self._build_environment: dict[str, str] = {}
        self._building_cores = host.building_cores() if kind is DeviceKind.CUDA else ()
        if kind is DeviceKind.CUDA:
            _make_gpu_nodes()
        try:
            self.facts, layers = self._probe_with_most_layers()
        except BaseException:
            self._launcher.close()
            raise
        atexit.register(self._launcher.close)
        self.environment = Environment(
            device=kind,
            device_name=self.facts.name,
            driver=self.facts.driver,
            versions=self.facts.versions,
            sandbox=layers,
        )
        self.capability = self.facts.capability or _CPU_JUDGE_CAPABILITY
        architecture = cuda_architecture(self.capability)
        self._build_environment = {"TORCH_CUDA_ARCH_LIST": architecture}
        self.prebuilt = PrebuiltStore(
            self.facts.versions, lambda: self.launch(PREBUILDER, with_device=False, memory_mib=BUILDER_MEMORY_MIB)
        )
        self._readable += (str(self.prebuilt.folder),)
        self.cache = BuildCache(f"{self.prebuilt.folder} {architecture}")

    @property
    def seats(self) -> int:
        """How many judgements may warm up on the device together."""
        return min(self.facts.memory_bytes // _BYTES_PER_SEAT, _MOST_SEATS)

    @property
    def has_compiler(self) -> bool:
        return {"cxx", "ninja"} <= self.facts.versions.keys()

    def heap(self, stopwatch: Stopwatch) -> Path | None:
        """The arena's allocator. Without a compiler there is none, and every output is copied."""
        try:
            return self.prebuilt.get(Prebuilt.HEAP, stopwatch) / "heap.so" if self.has_compiler else None
        except PrebuildFailed as error:
            raise findings.judge_error(f"The judge's allocator does not build: {str(error)[:1000]}") from None

    @property
    def prebuilding_languages(self) -> list[str]:
        return [row.name for row in LANGUAGES if self.kind in row.prebuilt_for]

    def prebuilt_languages(self, stopwatch: Stopwatch) -> dict[str, Path]:
        """The folder of each language that has one. A player that lacks it builds its own, or is told why it cannot."""
        folders = {}
        for name in self.prebuilding_languages if self.has_compiler else ():
            try:
                folders[name] = self.prebuilt.get(name, stopwatch)
            except PrebuildFailed:
                logger.info("The language %s is used without its prebuilt library.", name)
        return folders

    def launch(self, payload: str, *, with_device: bool, **limits: Any) -> Sandbox:
        environment, devices = dict(self._build_environment), []
        if with_device and self.kind is DeviceKind.CUDA:
            environment |= {"CUDA_VISIBLE_DEVICES": self._gpu, "PYTORCH_NVML_BASED_CUDA_CHECK": "0"}
            devices = [node for node in glob.glob("/dev/nvidia*") if not os.path.isdir(node)]
        policy = Policy(
            readable=self._readable,
            devices=tuple(devices),
            environment=environment,
            scratch_variables=tuple(name for row in LANGUAGES for name in row.scratch_variables),
            namespaces=self._namespaces,
            cores=() if with_device else self._building_cores,
            private=tuple(path for path in privacy.private_paths() if path.startswith(self._reachable)),
            **limits,
        )
        return self._launcher.launch(payload, policy)

    def _probe_with_most_layers(self) -> tuple[Probed, tuple[str, ...]]:
        """Whether a host offers namespaces can only be found by trying: containers refuse them in many ways."""
        if self._namespaces:
            with suppress(SandboxError):
                return self._probe()
            self._namespaces = False
        try:
            return self._probe()
        except SandboxError as error:
            advice = " To judge without the GPU, use the device `cpu`." if self.kind is DeviceKind.CUDA else ""
            raise DeviceUnavailable(f"The judge cannot start on the device `{self.kind}`: {error}.{advice}") from error

    def _probe(self) -> tuple[Probed, tuple[str, ...]]:
        with ExitStack() as stack:
            sandbox = stack.enter_context(self.launch(PROBE, with_device=True))
            with suppress(ChannelClosed):
                sandbox.channel.send(Probe(device=self.kind))
                if facts := sandbox.channel.poll(Probed, timeout_s=_PROBE_TIMEOUT_S):
                    if self.kind is DeviceKind.CUDA:  # it keeps the driver open
                        atexit.register(stack.pop_all().close)
                    return facts, sandbox.layers
            output = sandbox.finish(grace_s=1).output.strip()
            raise SandboxError(output.rpartition("\n")[2] or "the probe gave no answer")


def _make_gpu_nodes() -> None:
    """The first program to start CUDA after a boot makes /dev/nvidia-uvm, which takes a right that a sandbox lacks."""
    if not os.path.exists("/dev/nvidia-uvm"):
        start = "import ctypes; ctypes.CDLL('libcuda.so.1').cuInit(0)"
        subprocess.run([sys.executable, "-c", start], capture_output=True, check=False)
