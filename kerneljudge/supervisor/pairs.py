"""Starts a referee and a player, which know nothing yet of the case that they are for."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

from kerneljudge.protocol import StandBy
from kerneljudge.sandbox import ChannelClosed, Sandbox
from kerneljudge.supervisor.station import PLAYER, REFEREE, Station

REFEREE_MEMORY_FACTOR = 4  # it holds the reference, a float64 copy of it, and inputs and outputs several times over


class Pair:
    """Both keep off the device until their next order."""

    def __init__(self, station: Station, memory_mib: int) -> None:
        self.memory_mib = memory_mib
        with ExitStack() as sandboxes:

            def launch(payload: str, memory_mib: int, order: StandBy) -> Sandbox:
                sandbox = sandboxes.enter_context(station.launch(payload, with_device=True, memory_mib=memory_mib))
                with suppress(ChannelClosed):  # the wait for its answer will find out who is gone, and why
                    sandbox.channel.send(order)
                return sandbox

            with ThreadPoolExecutor(1) as beside:
                starting = beside.submit(launch, PLAYER, memory_mib, StandBy(device=station.kind))
                order = StandBy(device=station.kind, kernels=station.facts.kernels)
                self.referee = launch(REFEREE, REFEREE_MEMORY_FACTOR * memory_mib, order)
            self.player = starting.result()
            self._sandboxes = sandboxes.pop_all()

    def close(self) -> None:
        """Returns once both have left the device."""
        self._sandboxes.close()
