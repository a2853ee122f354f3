"""Checks that the judge's sandbox, device and disks work on this host. `proofs.py` checks the languages."""

import os
import platform
import shutil
import tempfile
import threading
from contextlib import suppress
from typing import Any

from kerneljudge import quotas
from kerneljudge.build.cache import cache_folder
from kerneljudge.contract import DeviceKind, Limits
from kerneljudge.devices.backends import DeviceUnavailable
from kerneljudge.pipeline.one_shot import OneShotFailed, run_once
from kerneljudge.pipeline.player_process import send_if_alive
from kerneljudge.protocol import Health, Probe
from kerneljudge.runtime.device_host import HEALTH, open_host
from kerneljudge.runtime.stopwatch import Stopwatch
from kerneljudge.sandbox import Outcome, SandboxError
from kerneljudge.sandbox.attempts import Attempt
from kerneljudge.sandbox.promises import ATTEMPTS, TriedPromise, try_promises
from kerneljudge.version import __version__

LEAST_FREE_MIB = 1024


def check_sandbox(device: DeviceKind | str | None = None) -> list[TriedPromise]:
    """Tests each of the sandbox's promises under a player's policy. Raises `DeviceUnavailable` if no sandbox starts."""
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
    """Returns what is wrong if a sandbox cannot get a right answer from the device, or None.

    It waits for the device.
    """
    try:
        host, stopwatch = open_host(device), Stopwatch(Limits(), None, cancel)
        return run_once(host, HEALTH, Probe(device=host.kind), Health, stopwatch, with_device=True).fault
    except (OneShotFailed, DeviceUnavailable, SandboxError, OSError) as error:
        return f"The device's check did not finish: {error}"


def check_disks(least_mib: int = LEAST_FREE_MIB) -> str | None:
    """Returns what is wrong if a build could fail for lack of disk space, or None."""
    for folder, variable in ((tempfile.gettempdir(), "TMPDIR"), (cache_folder(), "KERNELJUDGE_CACHE")):
        with suppress(OSError):  # The cache's folder may not exist yet.
            if shutil.disk_usage(folder).free < least_mib << 20:
                return (
                    f"{folder} has less than {least_mib:,} MiB free, so make room, or set {variable} to another disk."
                )
    return None


def describe_host() -> dict[str, str]:
    """Returns the facts about the host that are known without starting a sandbox."""
    try:
        system = platform.freedesktop_os_release()["PRETTY_NAME"]
    except OSError:
        system = platform.system()
    limit = f", {most:,} tasks" if (most := quotas.tasks()) else ""
    return {
        "kerneljudge": __version__,
        "python": platform.python_version(),
        "system": f"{system}, Linux {platform.release()}, {platform.machine()}, {' '.join(platform.libc_ver())}",
        "user": "plain" if os.geteuid() else "root",
        "may use": f"{quotas.cores()} of {os.cpu_count()} cores, {quotas.memory_bytes() / 2**30:.1f} GiB{limit}",
    }
