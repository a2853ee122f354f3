"""Does the judge work on this host? Tries the sandbox's promises, and judges a small file in each language."""

import threading
from typing import Any

from kerneljudge.contract import DeviceKind, Limits, Manifest, Problem, Result
from kerneljudge.protocol import Health, Probe, SelfChecked
from kerneljudge.sandbox import Outcome, SandboxError
from kerneljudge.sandbox.attempts import Attempt
from kerneljudge.sandbox.promises import ATTEMPTS, Trial, try_promises
from kerneljudge.supervisor.api import device_kind, judge
from kerneljudge.supervisor.errands import ErrandFailed, run_errand
from kerneljudge.supervisor.players import send_if_alive
from kerneljudge.supervisor.station import HEALTH, SELF_CHECK, DeviceUnavailable, open_station
from kerneljudge.supervisor.stopwatch import Stopwatch

_DOUBLING = """
import torch

class Model(torch.nn.Module):
    def forward(self, x):
        return 2 * x

def get_inputs():
    return [torch.randn(4096)]
"""


def check_sandbox(device: DeviceKind | str | None = None) -> list[Trial]:
    """Tries each promise under a player's policy. Raises `DeviceUnavailable` if a sandbox does not start."""
    station = open_station(device_kind(device))

    def run(code: str, wait_s: float, **changes: Any) -> Outcome:
        with station.launch(ATTEMPTS, with_device=True, **changes) as sandbox:
            send_if_alive(sandbox, Attempt(code=code))
            return sandbox.finish(grace_s=wait_s)

    try:
        return try_promises(run)
    except SandboxError as error:
        raise DeviceUnavailable(f"The sandbox cannot be tried: {error}.") from error


def check_device(device: DeviceKind | str | None = None, cancel: threading.Event | None = None) -> str | None:
    """What is wrong, if a sandbox cannot get a right answer from the device. Waits its turn for that."""
    try:
        station, stopwatch = open_station(device_kind(device)), Stopwatch(Limits(), None, cancel)
        return run_errand(station, HEALTH, Probe(device=station.kind), Health, stopwatch, with_device=True).fault
    except (ErrandFailed, DeviceUnavailable, SandboxError, OSError) as error:
        return f"The device's check did not finish: {error}"


def check_languages(device: DeviceKind | str | None = None) -> dict[str, Result]:
    """The verdict on each language's self-test, which is `unsupported` where this host lacks what it needs."""
    files = _self_check(device).self_tests
    problem = Problem(slug="doubling", manifest=Manifest(title="Doubling"), reference=_DOUBLING)
    return {name: judge(problem, files[name], device=device, mode="test") for name in sorted(files)}


def check_private_parts(device: DeviceKind | str | None = None) -> dict[str, str | None]:
    """What is wrong, if anything, with each private part of the installed libraries that the judge relies on."""
    return _self_check(device).private_parts


def _self_check(device: DeviceKind | str | None) -> SelfChecked:
    station = open_station(device_kind(device))
    stopwatch = Stopwatch(Limits(), None, None)
    try:
        return run_errand(station, SELF_CHECK, Probe(device=station.kind), SelfChecked, stopwatch, with_device=False)
    except (ErrandFailed, SandboxError) as error:
        raise DeviceUnavailable(f"The languages cannot be checked: {error}") from error
