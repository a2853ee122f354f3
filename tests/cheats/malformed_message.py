"""Sends the referee JSON that is nested too deeply to read."""

from kerneljudge.player.calls import Caller

CHEAT = True


if CHEAT:
    Caller._say_ready = lambda self: self._referee._socket.sendall(b"\0\1\0\0\5Ready" + b"[" * (1 << 16))


def ModelNew(x):
    return x.tanh()
