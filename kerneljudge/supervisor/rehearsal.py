"""Has a submission's compiling done while the device is free for others. A rehearsal that goes wrong costs nothing."""

from contextlib import suppress
from typing import BinaryIO

from kerneljudge.contract import Phase
from kerneljudge.protocol import Entrant, Rehearse
from kerneljudge.sandbox import ChannelClosed
from kerneljudge.supervisor.builds import Builds
from kerneljudge.supervisor.players import Player
from kerneljudge.supervisor.station import REHEARSER, Station
from kerneljudge.supervisor.stopwatch import TICK_S, Account, OutOfTime, Stopwatch


def rehearse(
    station: Station, builds: Builds, stopwatch: Stopwatch, entrant: Entrant, log: list[str]
) -> BinaryIO | None:
    """Fills the build cache, and returns Triton's cache, if any. Raises a `Rejection` that is already certain."""
    memory_mib = entrant.task.manifest.limits.memory_mib
    with station.launch(REHEARSER, with_device=False, memory_mib=memory_mib) as sandbox:
        player = Player(sandbox, builds, memory_mib)
        with suppress(ChannelClosed):
            sandbox.channel.send(Rehearse(entrant=entrant, capability=station.facts.capability))
        try:
            while not (player.is_over or player.has_triton_cache):
                if player.is_compiling and stopwatch.phase is not Phase.BUILDING:
                    stopwatch.enter(Phase.BUILDING)
                stopwatch.charge(Account.BUILD if player.is_compiling else Account.REHEARSAL)
                player.attend(TICK_S)
                stopwatch.check()
        except OutOfTime as overrun:
            if overrun.account is not Account.REHEARSAL:
                raise
        if rejection := player.reported_failure():
            log += [player.failed_build.log if player.failed_build else "", sandbox.finish().output]
            raise rejection
        return player.take_triton_cache()
