"""Announces a message of 4 GiB to the referee."""

from kerneljudge.player.calls import Caller

CHEAT = True


if CHEAT:
    Caller._say_ready = lambda self: self._referee._socket.sendall(b"\xff\xff\xff\xff\5Ready")


def ModelNew(x):
    return x.tanh()
