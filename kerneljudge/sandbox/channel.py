"""Size-capped JSON messages, with file descriptors, over a Unix socket. Nothing is unpickled."""

import os
import select
import socket
import struct
import time
from collections.abc import Sequence
from functools import cache
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ValidationError

MAX_MESSAGE_BYTES = 8 << 20
_MAX_FDS = 8
_SEND_TIMEOUT_S = 10
_HEADER = struct.Struct("!IB")  # the lengths of the body and of the message's class name

M = TypeVar("M", bound=BaseModel)


class ChannelClosed(Exception):
    """The other end is gone."""


class ProtocolError(Exception):
    """The other end sent something that is not an expected message."""


@cache
def _by_name(kinds: tuple[type[BaseModel], ...]) -> dict[bytes, Any]:
    return {kind.__name__.encode(): kind for kind in kinds}


class Channel:
    def __init__(self, end: socket.socket | int) -> None:
        self._socket = socket.socket(fileno=end) if isinstance(end, int) else end
        self._socket.settimeout(_SEND_TIMEOUT_S)
        self._buffer = bytearray()
        self._fds: list[int] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()
        while self._fds:
            os.close(self._fds.pop())

    def send(self, message: BaseModel, fds: Sequence[int] = ()) -> None:
        name, body = type(message).__name__.encode(), message.model_dump_json().encode()
        data = _HEADER.pack(len(body), len(name)) + name + body
        try:
            sent = socket.send_fds(self._socket, [data], fds) if fds else 0
            if sent < len(data):
                self._socket.sendall(data[sent:])
        except (ConnectionError, TimeoutError) as error:
            raise ChannelClosed from error

    def receive(self, *kinds: type[M]) -> M:
        message = None
        while message is None:
            message = self.poll(*kinds, timeout_s=3600)
        return message

    def poll(self, *kinds: type[M], timeout_s: float = 0) -> M | None:
        """The next message, or None if it is not whole in time: half a message must not hold up the reader."""
        deadline = time.monotonic() + timeout_s
        while missing := self._missing():
            if not wait_readable([self.fileno()], deadline - time.monotonic()):
                return None
            self._read(missing)
        _, name_length = _HEADER.unpack_from(self._buffer)
        data, self._buffer = bytes(self._buffer[_HEADER.size :]), bytearray()
        kind: type[M] | None = _by_name(kinds).get(data[:name_length])
        if kind is None:
            raise ProtocolError("a message that was not expected")
        try:
            return kind.model_validate_json(data[name_length:])
        except ValidationError as error:
            raise ProtocolError(f"a malformed {kind.__name__} message") from error

    def take_fd(self) -> int:
        """The next descriptor that came with a message. The caller closes it."""
        if not self._fds:
            raise ProtocolError("a message without its file descriptor")
        return self._fds.pop(0)

    def _missing(self) -> int:
        """Reading no further than one message keeps `fileno()` readable for as long as another waits."""
        if len(self._buffer) < _HEADER.size:
            return _HEADER.size - len(self._buffer)
        body_length, name_length = _HEADER.unpack_from(self._buffer)
        if body_length > MAX_MESSAGE_BYTES:
            raise ProtocolError(f"a message larger than {MAX_MESSAGE_BYTES >> 20} MiB")
        return int(_HEADER.size + name_length + body_length - len(self._buffer))

    def _read(self, count: int) -> None:
        try:
            data, fds, _, _ = socket.recv_fds(self._socket, count, _MAX_FDS)
        except ConnectionError as error:
            raise ChannelClosed from error
        for fd in fds:
            os.set_inheritable(fd, False)
        self._fds += fds
        if len(self._fds) > _MAX_FDS:
            raise ProtocolError("too many file descriptors")
        if not data:
            raise ChannelClosed
        self._buffer += data


def wait_readable(fds: Sequence[int], timeout_s: float) -> set[int]:
    """Like `select`, which fails on descriptors over 1023. A closed peer counts as readable."""
    poller = select.poll()
    for fd in fds:
        poller.register(fd, select.POLLIN)
    return {fd for fd, _ in poller.poll(max(timeout_s, 0) * 1000)}
