"""A device, with its fork server, toolchain and scheduler. Each process sets one up for all its judgements."""

import atexit
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from kerneljudge import quotas
from kerneljudge.build.cache import BuildCache
from kerneljudge.build.request import Prebuilt
from kerneljudge.build.toolchain import cuda_architecture, find_toolchain, nvcc_knows
from kerneljudge.contract import DeviceKind, Environment
from kerneljudge.devices.backends import Backend, DeviceUnavailable, find_backend
from kerneljudge.languages import LANGUAGES
from kerneljudge.protocol import Health, Probe, Probed
from kerneljudge.runtime import fallbacks, layers, private_paths
from kerneljudge.runtime.policy import Room
from kerneljudge.runtime.prebuilt import PrebuildFailed, PrebuiltStore
from kerneljudge.runtime.prepared import PreparedProblem
from kerneljudge.runtime.scheduler import Scheduler
from kerneljudge.runtime.stopwatch import Stopwatch
from kerneljudge.sandbox import ChannelClosed, Launcher, Policy, Sandbox, SandboxError, paths
from kerneljudge.sandbox.policy import NOT_SET_UP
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
TOOL_RUNNER = "kerneljudge.tools.runner:main"
HEALTH = "kerneljudge.devices.health:main"
ROOFLINE = "kerneljudge.devices.roofline:main"

BUILDER_MEMORY_MIB = 12 << 10
# The referee holds the reference, a float64 copy of it, and several sets of inputs and outputs.
REFEREE_MEMORY_FACTOR = 4

_PROBE_TIMEOUT_S = 120
_CPU_JUDGE_CAPABILITY = (8, 0)  # A host without a GPU compiles CUDA for this compute capability.
_USABLE_SHARE = 0.85  # All the sandboxes on a GPU together may plan for this share of its memory.

_hosts: dict[Backend, "DeviceHost"] = {}
_opening: defaultdict[Backend, threading.Lock] = defaultdict(threading.Lock)


def open_host(device: DeviceKind | str | None) -> "DeviceHost":
    """Returns this process's host for a device. Raises `DeviceUnavailable`, or `ValueError` for an unknown device."""
    backend = find_backend(device)
    with _opening[backend]:
        if backend not in _hosts:
            _hosts[backend] = DeviceHost(backend)
        return _hosts[backend]


class DeviceHost:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.kind = kind = backend.kind
        self._scratch_parent = layers.scratch_parent()
        self._cgroup = layers.usable_cgroup()
        self._toolchain = toolchain = find_toolchain()
        self._readable = toolchain.readable
        self._reachable = paths.outermost({*paths.SYSTEM, *paths.python_installation(), *toolchain.readable})
        environment = {
            **toolchain.environment,
            "LC_ALL": "C.UTF-8",
            # The imports must not start CUDA, which does not survive a fork. A sandbox is shown its GPU afterwards.
            "CUDA_VISIBLE_DEVICES": "",
            "PYTORCH_NVML_BASED_CUDA_CHECK": "1",
            # Otherwise the referee's idle threads spin on the cores that the player is timed on.
            "OMP_WAIT_POLICY": "PASSIVE",
            "OPENBLAS_NUM_THREADS": "1",
            **backend.torch_environment,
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
        self._layers = layers.candidates()[0]
        self._build_environment: dict[str, str] = {}
        self._building_cores = backend.building_cores()
        backend.start_driver()
        try:
            self.facts, in_force = self._probe_with_most_layers()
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
            memory_bytes=self.facts.memory_bytes or quotas.memory_bytes(),
            driver=self.facts.driver,
            versions=self.facts.versions,
            sandbox=in_force,
        )
        self.capability = self.facts.capability or _CPU_JUDGE_CAPABILITY
        architecture = cuda_architecture(self.capability)
        self._build_environment = {"TORCH_CUDA_ARCH_LIST": architecture}
        # Languages without a prebuilt library are left out, so that installing one rebuilds nothing.
        unrelated = {row.distribution for row in LANGUAGES if not row.prebuilt_for}
        tools = {name: version for name, version in self.facts.versions.items() if name not in unrelated}
        self.prebuilt = PrebuiltStore(
            tools, lambda: self.launch(PREBUILDER, with_device=False, memory_mib=BUILDER_MEMORY_MIB)
        )
        self._readable += (str(self.prebuilt.folder),)
        building = f"{self.prebuilt.folder} {architecture} {toolchain.identity}"
        self.cache = BuildCache(building)
        # This string changes whenever anything changes that the host was set up from and `environment` does not cover.
        self.setup = f"{building} {identity} {in_force} {self._scratch_parent}"

    @property
    def is_confined(self) -> bool:
        return self._layers.landlock or self._layers.namespaces

    @cached_property
    def nvcc_knows_device(self) -> bool:
        """Whether nvcc can compile for this device. Read it only if the host has an nvcc."""
        environment = self._toolchain.environment
        return "CUDA_HOME" not in environment or nvcc_knows(environment, self.capability)

    @property
    def has_compiler(self) -> bool:
        return {"cxx", "ninja"} <= self.facts.versions.keys()

    def heap(self, stopwatch: Stopwatch) -> Path | None:
        """Returns the library that allocates in the arena.

        Without a compiler there is none, and every output is copied.
        """
        return self.prebuilt.get(Prebuilt.HEAP, stopwatch) / "heap.so" if self.has_compiler else None

    @property
    def prebuilding_languages(self) -> list[str]:
        return [row.name for row in LANGUAGES if self.kind in row.prebuilt_for]

    def prebuilt_languages(self, stopwatch: Stopwatch) -> dict[str, Path]:
        """Returns the folder of each language's prebuilt library.

        Without one, a player builds its own or says why not.
        """
        folders = {}
        for name in self.prebuilding_languages if self.has_compiler else ():
            try:
                folders[name] = self.prebuilt.get(name, stopwatch)
            except PrebuildFailed:
                fallbacks.note("not_prebuilt", f"The language {name} is used without its prebuilt library.")
        return folders

    def launch(self, payload: str, *, with_device: bool, readable: tuple[str, ...] = (), **limits: Any) -> Sandbox:
        policy = Policy(
            readable=self._readable + readable,
            devices=self.backend.sandbox_files() if with_device else (),
            environment=self._build_environment | (self.backend.sandbox_environment() if with_device else {}),
            scratch_variables=tuple(name for row in LANGUAGES for name in row.scratch_variables),
            landlock=self._layers.landlock,
            namespaces=self._layers.namespaces,
            folder=self._scratch_parent,
            cores=() if with_device else self._building_cores,
            private=tuple(
                path for path in private_paths.private_paths() if path.startswith(self._reachable + readable)
            ),
            **{"cgroup": self._cgroup} | limits,
        )
        return self._launcher.launch(payload, policy)

    @contextmanager
    def compiler(self, payload: str) -> Iterator[Sandbox]:
        """Starts a sandbox without the device. On a CPU it shares the timed cores, so it is stopped during timings."""
        with (
            self.launch(payload, with_device=False, memory_mib=BUILDER_MEMORY_MIB) as sandbox,
            self.scheduler.stopping_while_timing(sandbox) if self.backend.is_host else nullcontext(),
        ):
            yield sandbox

    def _probe_with_most_layers(self) -> tuple[Probed, tuple[str, ...]]:
        refusals: list[str] = []
        failure = None  # The error of a sandbox that did start, as opposed to one that the host refused.
        for self._layers in layers.candidates():
            if failure and not self.is_confined:
                break
            try:
                sandbox = self._start_probe()
            except SandboxError as error:
                refusals.append(cause := str(error))
            else:
                try:
                    return self._probe(sandbox)
                except SandboxError as error:
                    failure = cause = str(error)
            fallbacks.note("fewer_layers", f"A sandbox with {self._layers} does not work: {cause}.")
        failure = failure or next((each for each in refusals if not each.startswith(NOT_SET_UP)), None)
        if failure:
            advice = self.backend.advice
            raise DeviceUnavailable(f"The judge cannot start on the device `{self.kind}`: {failure}.{advice}")
        causes = "; ".join(dict.fromkeys(each.removeprefix(NOT_SET_UP) for each in refusals))
        raise DeviceUnavailable(layers.NO_SANDBOX.format(causes=causes))

    def _start_probe(self) -> Sandbox:
        """Starts the probe's sandbox. If that fails with a cgroup and works without, this host stops using cgroups."""
        try:
            return self.launch(PROBE, with_device=True)
        except SandboxError as error:
            if not self._cgroup:
                raise
            sandbox = self.launch(PROBE, with_device=True, cgroup=None)
            fallbacks.note("no_cgroup", f"Sandboxes do without hard limits: {error}.")
            self._cgroup = None
            return sandbox

    def _probe(self, sandbox: Sandbox) -> tuple[Probed, tuple[str, ...]]:
        with ExitStack() as stack:
            stack.enter_context(sandbox)
            with suppress(ChannelClosed):  # If the probe has ended, its output says why.
                sandbox.channel.send(Probe(device=self.kind))
                facts = sandbox.channel.poll(Probed, Health, timeout_s=_PROBE_TIMEOUT_S)
                if isinstance(facts, Health):
                    raise DeviceUnavailable(f"{facts.fault}{self.backend.advice}")
                if isinstance(facts, Probed):
                    if not self.backend.is_host:  # The probe stays alive to keep the GPU's driver open.
                        atexit.register(stack.pop_all().close)
                    return facts, sandbox.layers
            output = sandbox.finish(grace_s=1).output.strip()
            raise SandboxError(output.rpartition("\n")[2] or "the probe gave no answer")
