"""Runs one judgement: its processes, their order and limits, and the lock on the device. No torch.

It runs none of the problem's code and none of the submission's. `judgement` is the place to start reading.
"""

from kerneljudge.supervisor.api import describe_device, judge, measure_compiled, prepare, stand_ready
from kerneljudge.supervisor.doctor import check_device, check_languages, check_private_parts, check_sandbox
from kerneljudge.supervisor.prebuilt import PrebuildFailed
from kerneljudge.supervisor.privacy import keep_private
from kerneljudge.supervisor.station import DeviceUnavailable
from kerneljudge.supervisor.stopwatch import Cancelled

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
    "stand_ready",
]
