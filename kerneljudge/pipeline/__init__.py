"""One judgement: its stages, its processes and its limits. `judgement` is the place to start reading.

This runs in the caller's process, which is called the supervisor. It imports no PyTorch, and runs none of the
problem's code and none of the submission's.
"""

from kerneljudge.devices.backends import DeviceUnavailable
from kerneljudge.pipeline.api import describe_device, judge, measure_compiled, prepare
from kerneljudge.pipeline.doctor import check_device, check_languages, check_private_parts, check_sandbox
from kerneljudge.runtime.prebuilt import PrebuildFailed
from kerneljudge.runtime.private_paths import keep_private
from kerneljudge.runtime.stopwatch import Cancelled

__all__ = [
    "Cancelled",
    "DeviceUnavailable",
    "PrebuildFailed",
    "check_device",
    "check_languages",
    "check_private_parts",
    "check_sandbox",
    "describe_device",
    "judge",
    "keep_private",
    "measure_compiled",
    "prepare",
]
