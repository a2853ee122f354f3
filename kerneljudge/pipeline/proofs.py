"""Finds out which languages work on this host, by judging each one's self-test. The cache remembers the outcome."""

import hashlib
import os
import site
import socket
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from kerneljudge import languages
from kerneljudge.contract import DeviceKind, Frozen, Limits, Manifest, Problem, Result, Verdict
from kerneljudge.devices.backends import DeviceUnavailable
from kerneljudge.pipeline.api import judge
from kerneljudge.pipeline.one_shot import OWNER, OneShotFailed, run_once
from kerneljudge.protocol import Probe, SelfChecked
from kerneljudge.runtime import device_cache, fallbacks
from kerneljudge.runtime.device_host import SELF_CHECK, DeviceHost, open_host
from kerneljudge.runtime.stopwatch import Stopwatch
from kerneljudge.sandbox import SandboxError

_DOUBLING = """
import torch

class Model(torch.nn.Module):
    def forward(self, x):
        return 2 * x

def get_inputs():
    return [torch.randn(4096)]
"""


class Proof(Frozen):
    """The outcome of a language's self-test.

    A submission in an `absent` language gets `unsupported`. One in a `failed` language would be blamed for a fault of
    the host.
    """

    state: Literal["ok", "absent", "failed"]
    reason: str = ""


class Proofs:
    """The self-tests on one device. A remembered outcome holds until the host, its software or its settings change."""

    def __init__(self, device: DeviceKind | str | None = None, cancel: threading.Event | None = None) -> None:
        self._device = device
        self._cancel = cancel
        self._host = open_host(device)
        self._grounds = _grounds(self._host)
        self._checked = device_cache.read(SelfChecked, self._path("self-check"))

    def self_check(self, *, afresh: bool = False) -> SelfChecked:
        """Returns the judge's check of itself, with each language's self-test. Raises `DeviceUnavailable`."""
        if self._checked and not afresh:
            return self._checked
        host, stopwatch = self._host, Stopwatch(Limits(), None, self._cancel)
        try:
            found = run_once(host, SELF_CHECK, Probe(device=host.kind), SelfChecked, stopwatch, with_device=False)
        except (OneShotFailed, SandboxError) as error:
            raise DeviceUnavailable(f"The languages cannot be checked: {error}") from error
        self._checked = found
        self._remember(found, "self-check")
        return found

    def names(self) -> list[str]:
        """Returns the languages' names. Plain PyTorch, which every submission needs, comes first."""
        return sorted(self.self_check().self_tests, key=lambda name: name != languages.PLAIN)

    def may_wait(self, name: str) -> bool:
        """Returns whether the language's self-test needs the prebuilt libraries, which take a minute the first time."""
        return "cpp_extension" in self.self_check().self_tests[name]

    def remembered(self, name: str) -> Proof | None:
        return device_cache.read(Proof, self._path(name))

    def prove(self, name: str) -> Proof:
        """Judges a language's self-test.

        A failure is not remembered, since the next try may pass. Raises `Cancelled`.
        """
        problem = Problem(slug="doubling", manifest=Manifest(title="Doubling"), reference=_DOUBLING)
        source = self.self_check().self_tests[name]
        proof = _proof_from(
            judge(problem, source, filename=name, device=self._device, mode="test", owner=OWNER, cancel=self._cancel)
        )
        if proof.state == "failed":
            self._path(name).unlink(missing_ok=True)
        else:
            self._remember(proof, name)
        return proof

    def prove_the_rest(self, on_language: Callable[[str], None] = lambda _: None) -> None:
        """Judges each self-test whose outcome is not remembered. `on_language` is told each language's name first."""
        for name in self.names():
            on_language(name)
            if self.remembered(name) is None:
                self.prove(name)

    def _remember(self, found: Proof | SelfChecked, name: str) -> None:
        try:
            device_cache.write(found, self._path(name))
        except OSError as error:
            fallbacks.note("proof_not_kept", f"The next start will try {name} again: {error}.")

    def _path(self, name: str) -> Path:
        return device_cache.path_of(f"proof {name} {self._grounds}", self._host.environment)


def _proof_from(result: Result) -> Proof:
    if result.verdict is Verdict.ACCEPTED:
        return Proof(state="ok")
    if result.verdict is Verdict.UNSUPPORTED:
        return Proof(state="absent", reason=result.message)
    return Proof(state="failed", reason=f"Its self-test got `{result.verdict}`. {result.message}")


def _grounds(host: DeviceHost) -> str:
    """Returns a digest of all that a proof depends on.

    A package's folder has its version in its name. The host's name is included, since a cluster may share one cache.
    """
    folders = [*site.getsitepackages(), site.getusersitepackages()]
    packages = sorted(path.name for folder in folders for path in Path(folder).glob("*.dist-info"))
    digest = hashlib.sha256(repr((socket.gethostname(), os.geteuid(), packages, host.setup)).encode())
    for source in sorted(Path(languages.__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()
