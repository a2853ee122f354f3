"""A device, with its fork server, toolchain and scheduler. Each process sets one up for all its judgements."""

import atexit
import os
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from kerneljudge.build.cache import BuildCache
from kerneljudge.build.request import Prebuilt
from kerneljudge.build.toolchain import cuda_architecture, find_toolchain
from kerneljudge.contract import DeviceKind, Environment
from kerneljudge.devices.backends import Backend, DeviceUnavailable, find_backend
from kerneljudge.languages import LANGUAGES
from kerneljudge.protocol import Probe, Probed
from kerneljudge.runtime import fallbacks, private_paths
from kerneljudge.runtime.policy import Room
from kerneljudge.runtime.prebuilt import PrebuildFailed, PrebuiltStore
from kerneljudge.runtime.prepared import PreparedProblem
from kerneljudge.runtime.scheduler import Scheduler
from kerneljudge.runtime.stopwatch import Stopwatch
from kerneljudge.sandbox import ChannelClosed, Launcher, Policy, Sandbox, SandboxError, paths
from kerneljudge.sandbox.promises import ATTEMPTS

PROBE = "kerneljudge.devices.probe:main"
BUILDER = "kerneljudge.build.builder:main"
PREBUILDER = "kerneljudge.build.prebuild:main"
DISASSEMBLER = "kerneljudge.build.machine_code:main"
REFEREE = "kerneljudge.referee.main:main"
PLAYER = "kerneljudge.player.main:main"
PRECOMPILER = "kerneljudge.player.precompile:main"
DESCRIBER = "kerneljudge.player.describing:main"
SELF_CHECK = "kerneljudge.player.self_check:main"
AUDITOR = "kerneljudge.referee.audit:main"
SIZER = "kerneljudge.referee.sizing:main"
HEALTH = "kerneljudge.devices.health:main"
ROOFLINE = "kerneljudge.devices.roofline:main"

BUILDER_MEMORY_MIB = 12 << 10
REFEREE_MEMORY_FACTOR = 4  # it holds the reference, a float64 copy of it, and inputs and outputs several times over

_PROBE_TIMEOUT_S = 120
_CPU_JUDGE_CAPABILITY = (8, 0)  # what CUDA is compiled for where it cannot run
_USABLE_SHARE = 0.85  # of a GPU's memory, for all who share it

_hosts: dict[Backend, "DeviceHost"] = {}
_opening: defaultdict[Backend, threading.Lock] = defaultdict(threading.Lock)


def open_host(device: DeviceKind | str | None) -> "DeviceHost":
    """Raises `DeviceUnavailable`, or `ValueError` if `device` names no kind of device."""
    backend = find_backend(device)
    with _opening[backend]:
        if backend not in _hosts:
            _hosts[backend] = DeviceHost(backend)
        return _hosts[backend]


class DeviceHost:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.kind = kind = backend.kind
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
            DISASSEMBLER,
            REFEREE,
            PLAYER,
            PRECOMPILER,
            DESCRIBER,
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
        self._building_cores = backend.building_cores()
        backend.start_driver()
        try:
            self.facts, layers = self._probe_with_most_layers()
        except BaseException:
            self._launcher.close()
            raise
        atexit.register(self._launcher.close)
        room = Room(backend.seats(self.facts.memory_bytes), int(_USABLE_SHARE * self.facts.memory_bytes))
        identity = self.facts.identity
        self.scheduler = Scheduler[PreparedProblem](identity, room, lambda: backend.free_bytes(identity))
        atexit.register(self.scheduler.close_idle)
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
        self.cache = BuildCache(f"{self.prebuilt.folder} {architecture} {toolchain.cutlass_version}")

    @property
    def has_compiler(self) -> bool:
        return {"cxx", "ninja"} <= self.facts.versions.keys()

    def heap(self, stopwatch: Stopwatch) -> Path | None:
        """The arena's allocator. Without a compiler there is none, and every output is copied."""
        return self.prebuilt.get(Prebuilt.HEAP, stopwatch) / "heap.so" if self.has_compiler else None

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
                fallbacks.note("not_prebuilt", f"The language {name} is used without its prebuilt library.")
        return folders

    def launch(self, payload: str, *, with_device: bool, **limits: Any) -> Sandbox:
        policy = Policy(
            readable=self._readable,
            devices=self.backend.sandbox_files() if with_device else (),
            environment=self._build_environment | (self.backend.sandbox_environment() if with_device else {}),
            scratch_variables=tuple(name for row in LANGUAGES for name in row.scratch_variables),
            namespaces=self._namespaces,
            cores=() if with_device else self._building_cores,
            private=tuple(path for path in private_paths.private_paths() if path.startswith(self._reachable)),
            **limits,
        )
        return self._launcher.launch(payload, policy)

    @contextmanager
    def compiler(self, payload: str) -> Iterator[Sandbox]:
        """A sandbox without the device. If it runs on the very cores that are timed, it is stopped while they are."""
        with (
            self.launch(payload, with_device=False, memory_mib=BUILDER_MEMORY_MIB) as sandbox,
            self.scheduler.stopping_while_timing(sandbox) if self.backend.is_host else nullcontext(),
        ):
            yield sandbox

    def _probe_with_most_layers(self) -> tuple[Probed, tuple[str, ...]]:
        """Whether a host offers namespaces can only be found by trying: containers refuse them in many ways."""
        if self._namespaces:
            try:
                return self._probe()
            except SandboxError as error:
                fallbacks.note("no_namespaces", f"Sandboxes do without namespaces: {error}.")
            self._namespaces = False
        try:
            return self._probe()
        except SandboxError as error:
            advice = self.backend.advice
            raise DeviceUnavailable(f"The judge cannot start on the device `{self.kind}`: {error}.{advice}") from error

    def _probe(self) -> tuple[Probed, tuple[str, ...]]:
        with ExitStack() as stack:
            sandbox = stack.enter_context(self.launch(PROBE, with_device=True))
            with suppress(ChannelClosed):  # its output then says why
                sandbox.channel.send(Probe(device=self.kind))
                if facts := sandbox.channel.poll(Probed, timeout_s=_PROBE_TIMEOUT_S):
                    if not self.backend.is_host:  # it keeps the driver open
                        atexit.register(stack.pop_all().close)
                    return facts, sandbox.layers
            output = sandbox.finish(grace_s=1).output.strip()
            raise SandboxError(output.rpartition("\n")[2] or "the probe gave no answer")
