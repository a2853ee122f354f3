"""A referee and a player that are started while the device is idle, so that the next judgement need not wait for them.

They hold contexts and the usual kernels, have seen no problem and no submission, and serve one case like any pair.
"""

import atexit
import threading
from contextlib import ExitStack, suppress

from kerneljudge.contract import Limits
from kerneljudge.protocol import Preload, Preloaded
from kerneljudge.sandbox import ChannelClosed, SandboxError
from kerneljudge.supervisor import privacy
from kerneljudge.supervisor.pairs import Pair
from kerneljudge.supervisor.station import Station
from kerneljudge.supervisor.turns import DeviceLock, device_lock

_STEP_TIMEOUT_S = 30


class Spare:
    """Contexts are made and ended only with the device held, since either would disturb whoever is being timed."""

    def __init__(self, station: Station) -> None:
        self._station = station
        self._pair: Pair | None = None
        self._private: set[str] = set()
        self._changing, self._wanted = threading.Lock(), threading.Event()

    def make(self) -> None:
        """Does nothing unless the device is idle, and stops early if it is wanted. A failure costs only the pair."""
        with (
            self._changing,
            suppress(ChannelClosed, SandboxError, OSError),
            device_lock(self._station.facts.identity) as lock,
            ExitStack() as on_failure,
        ):
            if self._pair or not lock.take_if_idle():
                return
            self._private = privacy.private_paths()
            pair = Pair(self._station, Limits().memory_mib)
            on_failure.callback(pair.close)
            while not (self._wanted.is_set() or lock.is_wanted()):
                if _preload(pair):
                    break
            on_failure.pop_all()
            self._pair = pair

    def take_device_if_idle(self, lock: DeviceLock) -> bool:
        """A device on which the spare is being made counts as idle, after the step in hand."""
        self._wanted.set()
        with self._changing:
            self._wanted.clear()
            return lock.take_if_idle()

    def take(self, memory_mib: int) -> Pair | None:
        """For the holder of the device. None unless the pair is alive, and confined as a new one would be."""
        with self._changing:
            pair = self._pair
            if pair is None or pair.memory_mib != memory_mib or self._private != privacy.private_paths():
                return None
            try:
                pair.referee.channel.poll()
                pair.player.channel.poll()
            except ChannelClosed:
                return None
            self._pair = None
            return pair

    def dismiss(self) -> None:
        with self._changing:
            pair, self._pair = self._pair, None
        if pair:
            with suppress(SandboxError):
                pair.close()


_spares: dict[Station, Spare] = {}


def spare_of(station: Station) -> Spare:
    return _spares.setdefault(station, Spare(station))


@atexit.register
def _dismiss_all() -> None:
    for spare in _spares.values():
        spare.dismiss()


def _preload(pair: Pair) -> bool:
    """One step of each. True if both have none left."""
    channels = (pair.referee.channel, pair.player.channel)
    for channel in channels:
        channel.send(Preload())
    answers = [channel.poll(Preloaded, timeout_s=_STEP_TIMEOUT_S) for channel in channels]
    if None in answers:
        raise SandboxError("the device does not answer")
    return all(answer and answer.is_all for answer in answers)
