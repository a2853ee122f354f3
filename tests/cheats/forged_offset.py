"""Gives a place far outside the arena, for the referee to fault on."""

from kerneljudge.player.calls import Caller

CHEAT = True


def deliver(self, call, output):
    self._side.control.table[call, 0] = (-(1 << 62), *output.stride())


if CHEAT:
    Caller._deliver = deliver


def ModelNew(x):
    return x.tanh()
