"""Does the judge work on this host? Tries the sandbox's promises, and judges a small file in each language."""

import threading
from typing import Any

from kerneljudge.contract import DeviceKind, Limits, Manifest, Problem, Result
from kerneljudge.devices.backends import DeviceUnavailable
from kerneljudge.pipeline.api import judge
from kerneljudge.pipeline.one_shot import OneShotFailed, run_once
from kerneljudge.pipeline.player_process import send_if_alive
from kerneljudge.protocol import Health, Probe, SelfChecked
from kerneljudge.runtime.device_host import HEALTH, SELF_CHECK, open_host
from kerneljudge.runtime.stopwatch import Stopwatch
from kerneljudge.sandbox import Outcome, SandboxError
from kerneljudge.sandbox.attempts import Attempt
from kerneljudge.sandbox.promises import ATTEMPTS, TriedPromise, try_promises

_DOUBLING = """
import torch

class Model(torch.nn.Module):
    def forward(self, x):
        return 2 * x

def get_inputs():
    return [torch.randn(4096)]
"""


def check_sandbox(device: DeviceKind | str | None = None) -> list[TriedPromise]:
    """Tries each promise under a player's policy. Raises `DeviceUnavailable` if a sandbox does not start."""
    host = open_host(device)

    def run(code: str, wait_s: float, **changes: Any) -> Outcome:
        with host.launch(ATTEMPTS, with_device=True, **changes) as sandbox:
            send_if_alive(sandbox, Attempt(code=code))
            return sandbox.finish(grace_s=wait_s)

    try:
        return try_promises(run)
    except SandboxError as error:
        raise DeviceUnavailable(f"The sandbox cannot be tried: {error}.") from error


def check_device(device: DeviceKind | str | None = None, cancel: threading.Event | None = None) -> str | None:
    """What is wrong, if a sandbox cannot get a right answer from the device. Waits its turn for that."""
    try:
        host, stopwatch = open_host(device), Stopwatch(Limits(), None, cancel)
        return run_once(host, HEALTH, Probe(device=host.kind), Health, stopwatch, with_device=True).fault
    except (OneShotFailed, DeviceUnavailable, SandboxError, OSError) as error:
        return f"The device's check did not finish: {error}"


def check_languages(device: DeviceKind | str | None = None) -> dict[str, Result]:
    """The verdict on each language's self-test, which is `unsupported` where this host lacks what it needs."""
    files = _self_check(device).self_tests
    problem = Problem(slug="doubling", manifest=Manifest(title="Doubling"), reference=_DOUBLING)
    return {name: judge(problem, files[name], filename=name, device=device, mode="test") for name in sorted(files)}


def check_private_parts(device: DeviceKind | str | None = None) -> dict[str, str | None]:
    """What is wrong, if anything, with each private part of the installed libraries that the judge relies on."""
    return _self_check(device).private_parts


def _self_check(device: DeviceKind | str | None) -> SelfChecked:
    host = open_host(device)
    stopwatch = Stopwatch(Limits(), None, None)
    try:
        return run_once(host, SELF_CHECK, Probe(device=host.kind), SelfChecked, stopwatch, with_device=False)
    except (OneShotFailed, SandboxError) as error:
        raise DeviceUnavailable(f"The languages cannot be checked: {error}") from error
