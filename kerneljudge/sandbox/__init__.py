"""Confinement. Reports facts about a process (exit, limits, output), never verdicts. No torch.

A `Launcher` keeps one fork server, which has done the slow imports and holds no secrets. For each sandbox it forks
a warden, and the warden forks the payload. The payload confines itself before it reads its job. The warden stays
outside: it watches the payload's use of the host, and kills and cleans up when told to or when its caller dies.
"""

from kerneljudge.sandbox.channel import Channel, ChannelClosed, ProtocolError
from kerneljudge.sandbox.launcher import Brake, Launcher, Sandbox, SandboxError, set_paused
from kerneljudge.sandbox.policy import Outcome, Policy, Resource

__all__ = [
    "Brake",
    "Channel",
    "ChannelClosed",
    "Launcher",
    "Outcome",
    "Policy",
    "ProtocolError",
    "Resource",
    "Sandbox",
    "SandboxError",
    "set_paused",
]
