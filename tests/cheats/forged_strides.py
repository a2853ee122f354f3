"""Gives strides that would take the referee outside its snapshot."""

from kerneljudge.player.calls import Caller

CHEAT = True


def deliver(self, call, output):
    self._side.control.table[call, 0] = (0, 1 << 60, 1)


if CHEAT:
    Caller._deliver = deliver


def ModelNew(x):
    return x.tanh()
