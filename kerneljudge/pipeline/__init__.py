"""One judgement: its stages, its processes and its limits. Start reading at `judgement.py`.

This runs in the caller's process, which is called the supervisor. It imports no PyTorch, and runs none of the
problem's code and none of the submission's.
"""

from kerneljudge.devices.backends import DeviceUnavailable, unusable_gpu
from kerneljudge.pipeline.api import describe_device, judge, measure_compiled, prepare
from kerneljudge.pipeline.doctor import check_device, check_disks, check_sandbox, describe_host
from kerneljudge.pipeline.proofs import Proof, Proofs
from kerneljudge.runtime.layers import allow_sandbox_escape
from kerneljudge.runtime.prebuilt import PrebuildFailed
from kerneljudge.runtime.private_paths import keep_private
from kerneljudge.runtime.stopwatch import Cancelled

__all__ = [
    "Cancelled",
    "DeviceUnavailable",
    "PrebuildFailed",
    "Proof",
    "Proofs",
    "allow_sandbox_escape",
    "check_device",
    "check_disks",
    "check_sandbox",
    "describe_device",
    "describe_host",
    "judge",
    "keep_private",
    "measure_compiled",
    "prepare",
    "unusable_gpu",
]
