"""Runs a task other than a judgement in a sandbox, as one request and one reply."""

from contextlib import ExitStack
from typing import TypeVar

from pydantic import BaseModel

from kerneljudge.contract import Roofline
from kerneljudge.pipeline import verdicts
from kerneljudge.protocol import Probe
from kerneljudge.runtime import device_cache, fallbacks
from kerneljudge.runtime.device_host import BUILDER_MEMORY_MIB, ROOFLINE, DeviceHost
from kerneljudge.runtime.policy import Request
from kerneljudge.runtime.stopwatch import TICK_S, Budget, OutOfTime, Stopwatch
from kerneljudge.sandbox import ChannelClosed, ProtocolError, SandboxError

OWNER = "the judge itself"
_NEED_BYTES = 4 << 30

M = TypeVar("M", bound=BaseModel)


class OneShotFailed(Exception):
    pass


def run_once(
    host: DeviceHost,
    payload: str,
    request: BaseModel,
    reply: type[M],
    stopwatch: Stopwatch,
    *,
    with_device: bool,
    is_alone: bool = False,
    memory_mib: int = BUILDER_MEMORY_MIB,
) -> M:
    """Sends a new sandbox the request, and returns its reply. Raises `OneShotFailed` if it ends or times out first.

    `with_device` gives it the device exclusively. `is_alone` also evicts the prepared problems, which frees their
    memory.
    """
    with ExitStack() as stack:
        if with_device:
            need_bytes = min(_NEED_BYTES, host.scheduler.room.memory_bytes)
            turn = Request(OWNER, memory_bytes=need_bytes, is_alone=is_alone)
            stack.enter_context(stack.enter_context(host.scheduler.visit(turn, stopwatch)).exclusive())
        sandbox = stack.enter_context(host.launch(payload, with_device=with_device, memory_mib=memory_mib))
        stopwatch.start_case()
        stack.callback(stopwatch.charge, Budget.FREE)
        try:
            sandbox.channel.send(request)
            while (answer := sandbox.channel.poll(reply, timeout_s=TICK_S)) is None:
                stopwatch.check()
        except OutOfTime as overrun:
            raise OneShotFailed(f"It was still running after {overrun.limit_s:g} s.") from None
        except (ChannelClosed, ProtocolError):
            outcome = sandbox.finish(grace_s=2)
            ended = verdicts.over_limit(outcome, "It", memory_mib) or verdicts.ended_early(
                outcome, "It", "it broke off"
            )
            raise OneShotFailed(ended.message) from None
        return answer


def roofline(host: DeviceHost, stopwatch: Stopwatch) -> Roofline | None:
    """Returns the device's peak rates, or None if they cannot be measured now. That must not cost anyone a verdict."""

    def measure() -> Roofline:
        return run_once(host, ROOFLINE, Probe(device=host.kind), Roofline, stopwatch, with_device=True)

    try:
        return device_cache.once(Roofline, "roofline", host.environment, stopwatch, measure)
    except (OneShotFailed, SandboxError, OSError) as error:
        fallbacks.note("no_roofline", f"The device's peak rates were not measured: {error}")
    return None
