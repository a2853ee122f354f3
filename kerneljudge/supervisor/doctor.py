"""Does the judge work on this host? Tries the sandbox's promises, and judges a small file in each language."""

import threading
from contextlib import suppress
from importlib import resources
from typing import Any

from kerneljudge.contract import DeviceKind, Limits, Manifest, Problem, Result
from kerneljudge.protocol import Health, Probe
from kerneljudge.sandbox import ChannelClosed, Outcome, SandboxError
from kerneljudge.sandbox.attempts import Attempt
from kerneljudge.sandbox.promises import ATTEMPTS, Trial, try_promises
from kerneljudge.supervisor.api import device_kind, judge
from kerneljudge.supervisor.errands import ErrandFailed, run_errand
from kerneljudge.supervisor.station import HEALTH, DeviceUnavailable, open_station
from kerneljudge.supervisor.stopwatch import Stopwatch


def check_sandbox(device: DeviceKind | str | None = None) -> list[Trial]:
    """Under the policy that a player gets. Raises `DeviceUnavailable` if a sandbox does not start."""
    station = open_station(device_kind(device))

    def run(code: str, wait_s: float, **changes: Any) -> Outcome:
        with station.launch(ATTEMPTS, with_device=True, **changes) as sandbox:
            with suppress(ChannelClosed):
                sandbox.channel.send(Attempt(code=code))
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
    folder = resources.files("kerneljudge") / "languages/self_tests"  # without importing the languages, and so PyTorch
    files = {path.name[:-3]: path.read_text() for path in folder.iterdir() if path.name.endswith(".py")}
    problem = Problem(slug="doubling", manifest=Manifest(title="Doubling"), reference=files.pop("reference"))
    return {name: judge(problem, files[name], device=device, mode="test") for name in sorted(files)}
